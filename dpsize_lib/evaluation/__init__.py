"""Scoring rewrites with no configuration, and opening a finished study."""
