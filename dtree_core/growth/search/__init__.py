"""The search for the best split of each feature at each node of a level. `splitter.py` is its interface."""
