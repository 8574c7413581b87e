"""The cache and its indexes."""
