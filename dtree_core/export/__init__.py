"""A tree as text, rules or code, and tables as CSV."""
