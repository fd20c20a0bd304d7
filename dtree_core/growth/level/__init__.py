"""The nodes of one level, with their sorting and random draws. The builder and the split search both use these."""
