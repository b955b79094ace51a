"""The language models and the token samplers behind the mechanisms. These modules import torch."""
