"""Trials, the distance ratio and result records."""
