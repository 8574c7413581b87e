"""Reading YAML and JSON files, and finding the objects that a manifest names."""
