"""The parts of the fake API server."""
