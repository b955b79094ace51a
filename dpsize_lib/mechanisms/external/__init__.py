"""Mechanisms that users bring: a class of their own, or rewrites that were made elsewhere."""
