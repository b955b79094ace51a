"""The attacks: a module for each, which says what it knows, what it needs and what it writes."""
