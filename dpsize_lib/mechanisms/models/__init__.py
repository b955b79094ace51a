"""Mechanisms that run a neural model. Planning imports these modules, so they import torch late."""
