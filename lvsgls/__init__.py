"""Spatial information in local image descriptors: the GLS and LVS methods."""

__version__ = "0.1.0"
