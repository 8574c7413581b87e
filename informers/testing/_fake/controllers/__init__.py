"""The controllers that the fake plays. They write through the same rules as any client."""
