"""Bringing a results folder of an earlier format up to date."""
