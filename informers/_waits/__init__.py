"""Waiting on conditions over the shared cache."""
