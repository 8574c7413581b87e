"""Threads, timers, cancel tokens and forks. Start with `runtime`, of which each factory has one."""
