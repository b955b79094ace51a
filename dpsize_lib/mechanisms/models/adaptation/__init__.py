"""Training a mechanism's model on public text before it rewrites anything."""
