"""Synthesizers, which measure a noisy summary of a whole corpus and write new rows from that alone."""
