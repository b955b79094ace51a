"""One module per job: files in, files out."""
