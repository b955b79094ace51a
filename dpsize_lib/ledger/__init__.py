"""The ledger: a note of every release, since the losses of all releases add up for each person."""
