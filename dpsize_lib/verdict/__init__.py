"""The one place that decides whether a file may be handed over.

It takes `Evidence` and `Limits`, and gives a `Verdict` of typed criteria. The terminal, the page, the
statement and `release` show those, and decide nothing themselves.
"""
