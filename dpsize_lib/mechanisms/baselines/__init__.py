"""Variants that give no guarantee, against which the private mechanisms are measured."""
