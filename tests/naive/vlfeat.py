"""VLFeat's dense SIFT through ctypes. `LIBRARY` is None where it is not installed."""

import ctypes
import ctypes.util

import numpy as np

_PATH = ctypes.util.find_library("vl")
LIBRARY = ctypes.CDLL(_PATH) if _PATH else None


class _Filter(ctypes.Structure):
    """The leading fields of VlDsiftFilter, whose accessors are inline and so not exported."""

    _fields_ = (
        ("size_steps_bounds_geometry", ctypes.c_int * 13),
        ("flat_window", ctypes.c_int),
        ("window_size", ctypes.c_double),
        ("count", ctypes.c_int),
        ("dimension", ctypes.c_int),
        ("frames", ctypes.POINTER(ctypes.c_double)),
        ("descriptors", ctypes.POINTER(ctypes.c_float)),
    )


def dense_sift(image, step, cell=4):
    """Flat-window descriptors as (rows, cols, 128)."""
    return dense_sift_and_mass(image, step, cell)[0]


def dense_sift_and_mass(image, step, cell=4):
    """The descriptors, and the (rows, cols) sums of their elements before normalisation."""
    image = np.ascontiguousarray(image, np.float32)
    LIBRARY.vl_dsift_new_basic.restype = ctypes.POINTER(_Filter)
    handle = LIBRARY.vl_dsift_new_basic(image.shape[1], image.shape[0], step, cell)
    handle.contents.flat_window = 1
    LIBRARY.vl_dsift_process(handle, image.ctypes.data_as(ctypes.c_void_p))
    descriptors = np.ctypeslib.as_array(handle.contents.descriptors, (handle.contents.count, 128)).copy()
    masses = (
        np.ctypeslib.as_array(handle.contents.frames, (handle.contents.count, 4))[:, 3] * (3 * cell + 1) ** 2
    )
    LIBRARY.vl_dsift_delete(handle)
    rows = (len(image) - 3 * cell - 1) // step + 1
    return descriptors.reshape(rows, -1, 128), masses.reshape(rows, -1).astype(np.float32)
