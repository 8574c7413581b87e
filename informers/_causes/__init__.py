"""Why an object is not ready, or not there. None of this knows of waits, which are its callers."""
