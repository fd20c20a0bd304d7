"""A session's settings and files, and the cached results that are computed from them."""
