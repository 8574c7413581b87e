"""The list, watch and discovery protocols."""
