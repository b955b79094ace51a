"""Loading and running models. Planning imports `hub`, so this file imports nothing."""
