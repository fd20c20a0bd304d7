"""The calculations behind a tree, as operands and results."""
