"""Following a collection: the rules, the thread that carries them out, and how it is going."""
