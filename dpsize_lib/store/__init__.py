"""The results folder: where each file lies, whether it is current, and going on after a failure."""
