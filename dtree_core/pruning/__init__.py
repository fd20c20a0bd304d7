"""Pruning methods. `methods.py` lists them."""
