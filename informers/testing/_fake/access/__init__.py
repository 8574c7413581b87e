"""Who sends a request, and whether RBAC lets them."""
