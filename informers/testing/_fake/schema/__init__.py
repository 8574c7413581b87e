"""What objects look like: the types of built-in kinds, and the schemas of CRDs."""
