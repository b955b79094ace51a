"""Mechanisms that users bring: a class of their own, or texts that were made elsewhere."""
