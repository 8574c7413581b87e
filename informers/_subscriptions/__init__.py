"""A snapshot and then every later change: the one mechanism behind handlers, iterators and waits."""
