"""Users' files, one module per format. `corpora.readers` picks among them."""
