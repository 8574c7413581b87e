"""Kubernetes objects: kept encoded, read through read-only views."""
