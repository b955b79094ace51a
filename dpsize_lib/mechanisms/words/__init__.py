"""Mechanisms that replace a text word by word, and the vocabularies that they draw from."""
