"""The `informers` command."""
