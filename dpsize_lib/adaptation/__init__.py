"""Adapting BART to DP-BART's clipping and noise, on public text."""
