"""Where a mechanism's randomness comes from: a study's seed, or a secret for text that is handed over."""

import numpy as np


class SecretSeed(np.random.SeedSequence):
    """The operating system's entropy, which is never stored. Its children are secret too."""

    @classmethod
    def fresh(cls) -> "SecretSeed":
        """Return a new secret of 256 bits."""
        return cls(pool_size=8)


def generator(seed: np.random.SeedSequence) -> np.random.Generator:
    """Return ChaCha20 for a secret seed, since the outputs of numpy's own generator reveal its state."""
    if isinstance(seed, SecretSeed):
        from randomgen import ChaCha

        return np.random.Generator(ChaCha(seed, rounds=20))
    return np.random.default_rng(seed)


def is_secret(rng: np.random.Generator) -> bool:
    """Tell whether the generator is that of a release, whose noise nobody may repeat."""
    return isinstance(rng.bit_generator.seed_seq, SecretSeed)
