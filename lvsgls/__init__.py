"""Spatial information in local image descriptors: the GLS and LVS methods.

Names are imported on first use, so `import lvsgls` itself is instant and changes nothing.
"""

from importlib import import_module
from typing import Any

__version__ = "0.3.0"

_MODULES = {
    "core.errors": "LvsglsError",
    "core.parallel": "threads",
    "data.images": "read_image",
    "descriptors.sift": "dense_sift SIFT",
    "descriptors.lvs": "lvs LVS",
    "descriptors.joint_sift": "joint_sift JointSIFT",
    "descriptors.lvs_angles": "lvs_angles LVSAngles",
    "descriptors.multiscale_sift": "multiscale_sift MultiscaleSIFT",
    "descriptors.color_statistics": "color_statistics ColorStatistics",
    "descriptors.pixel_patches": "pixel_patches PixelPatches",
    "descriptors.paired": "paired Paired",
    "descriptors.hog": "hog HOG",
    "descriptors.sift_cell": "sift_cell SiftCell",
    "descriptors.self_similarity": "self_similarity SelfSimilarity",
    "descriptors.hlac": "hlac color_hlac HLAC ColorHLAC",
    "descriptors.phog": "phog phog_pyramid PHOG",
    "descriptors.gist": "gist color_gist Gist ColorGist",
    "descriptors.custom": "Custom SavedArrays",
    "encoders.autocorrelation": "region_features",
    "encoders.regions": "Mean GLC GLS",
    "reduction.weight_maps": "WeightMaps",
    "reduction.pca": "PCA",
    "vocabulary.nearest": "nearest_words",
    "vocabulary.codebook": "KMeans",
    "encoders.lsc": "LSC",
    "vocabulary.mixture": "GaussianMixture",
    "encoders.fisher": "Fisher",
    "encoders.vlad": "VLAD",
    "classifiers.lda": "LDA",
    "classifiers.plda": "PLDA",
    "classifiers.naive_bayes": "NaiveBayesFusion",
    "classifiers.svm": "LinearSVM",
    "pipeline.model": "ImageClassifier",
    "pipeline.model_file": "load_model",
    "reporting.results": "load_results",
    "reporting.sweeps": "summarize",
    "reporting.tables": "results_table",
    "reporting.statistics": "compare ablation corrected_t_test holm PairedDifference",
    "reporting.sweep_plots": "plot_sweep plot_heat_map plot_cost",
    "reporting.prediction_plots": "plot_confusion plot_class_accuracy plot_weight_maps plot_errors",
}
_HOMES = {name: module for module, names in _MODULES.items() for name in names.split()}
__all__ = sorted(_HOMES)


def __getattr__(name: str) -> Any:
    if name not in _HOMES:
        raise AttributeError(f"module 'lvsgls' has no attribute {name!r}")
    value = globals()[name] = getattr(import_module(f"lvsgls.{_HOMES[name]}"), name)
    return value


def __dir__() -> list[str]:
    return [*__all__, "__version__"]
