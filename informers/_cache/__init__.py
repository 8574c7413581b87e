"""Caches, and following them. Start with `shared_informer`, and then `subscription`."""
