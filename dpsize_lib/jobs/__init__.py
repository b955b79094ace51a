"""The specification of every job of a study. The rules, `status`, `plan` and `release` all go by these."""
