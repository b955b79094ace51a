"""The builders of the paper's five corpora."""
