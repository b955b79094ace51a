"""The ledger: an entry for every release, since the losses of all releases add up for each person."""
