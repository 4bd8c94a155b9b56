"""Atomic files, the cache, and the stored state of a component."""
