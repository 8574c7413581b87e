"""The factory and the informer as users call them, from threads and from asyncio."""
