"""Classifiers of feature vectors, and their fusion."""
