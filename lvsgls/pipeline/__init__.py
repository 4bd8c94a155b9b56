"""Channels and the fitted model: fit, predict, cache, save and load."""
