"""The attacks on a synthetic file. It has no pairs, so they compare training rows with held-out ones."""
