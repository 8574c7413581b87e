"""Label and field selectors in the grammar of the server, and selections built from them."""
