"""Doubts about a corpus: what in it would mislead a study, or leak in a release."""
