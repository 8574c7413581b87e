"""The four ways to patch, and the record of who owns which field."""
