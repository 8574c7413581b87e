"""One cache put together, the sharing of caches, and what a handle sees of them."""
