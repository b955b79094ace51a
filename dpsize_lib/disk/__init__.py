"""Whole files, with the records of how they were made."""
