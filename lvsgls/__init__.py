"""Spatial information in local image descriptors: the GLS and LVS methods, and a bench for your own.

Names are imported on first use, so `import lvsgls` itself is instant and changes nothing.
"""

import lazy_loader

__version__ = "0.4.0"
__getattr__, __dir__, __all__ = lazy_loader.attach_stub(__name__, __file__)  # which reads __init__.pyi
