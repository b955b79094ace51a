"""The tables, each made from stored numbers."""
