"""Mechanisms that replace a text word by word, and the vocabularies that they draw from.

To add one, copy `laplace.py`, or `custext.py` if the chance of each replacement is known. `word_by_word.py`
says which methods it has to supply. The catalogue finds the new module by itself.
"""
