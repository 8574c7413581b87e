"""One file for each admission plugin of the real server that can refuse a write."""
