"""From an object to its owners, to what it owns, and to what selects it."""
