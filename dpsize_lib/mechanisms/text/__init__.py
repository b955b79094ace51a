"""Text handling that several families share: tokens, names, blocked words and long texts."""
