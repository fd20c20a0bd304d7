"""Datasets, schemas, value encoding and sampling."""
