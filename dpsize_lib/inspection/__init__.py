"""Measuring a file as it would be handed over: all its rows, with the columns kept beside the rewrites."""
