"""The models and the sampler behind the generative mechanisms. These import torch."""
