"""Waiting on conditions over shared caches. Start with `wait`."""
