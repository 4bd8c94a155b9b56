# The public names. lvsgls/__init__.py reads this file, and imports each on first use.

from .classifiers.base import Classifier as Classifier
from .classifiers.lda import LDA as LDA
from .classifiers.naive_bayes import NaiveBayesFusion as NaiveBayesFusion
from .classifiers.plda import PLDA as PLDA
from .classifiers.ridge import Ridge as Ridge
from .classifiers.svm import LinearSVM as LinearSVM
from .core.errors import LvsglsError as LvsglsError
from .core.parallel import threads as threads
from .core.settings import setting as setting
from .data.images import read_image as read_image
from .descriptors.base import Descriptor as Descriptor
from .descriptors.color_statistics import (
    ColorStatistics as ColorStatistics,
    color_statistics as color_statistics,
)
from .descriptors.custom import Custom as Custom
from .descriptors.gist import ColorGist as ColorGist, Gist as Gist, color_gist as color_gist, gist as gist
from .descriptors.hlac import HLAC as HLAC, ColorHLAC as ColorHLAC, color_hlac as color_hlac, hlac as hlac
from .descriptors.hog import HOG as HOG, hog as hog
from .descriptors.joint_sift import JointSIFT as JointSIFT, joint_sift as joint_sift
from .descriptors.lbp import LBP as LBP, lbp as lbp, lbp_codes as lbp_codes
from .descriptors.lvs import LVS as LVS, lvs as lvs
from .descriptors.lvs_angles import LVSAngles as LVSAngles, lvs_angles as lvs_angles
from .descriptors.multiscale_sift import MultiscaleSIFT as MultiscaleSIFT, multiscale_sift as multiscale_sift
from .descriptors.network import Network as Network
from .descriptors.paired import Paired as Paired, paired as paired
from .descriptors.phog import PHOG as PHOG, phog as phog, phog_pyramid as phog_pyramid
from .descriptors.pixel_patches import PixelPatches as PixelPatches, pixel_patches as pixel_patches
from .descriptors.saved_arrays import SavedArrays as SavedArrays
from .descriptors.self_similarity import SelfSimilarity as SelfSimilarity, self_similarity as self_similarity
from .descriptors.sift import SIFT as SIFT, dense_sift as dense_sift
from .descriptors.sift_cell import SiftCell as SiftCell, sift_cell as sift_cell
from .encoders.autocorrelation import region_features as region_features
from .encoders.base import Encoder as Encoder
from .encoders.fisher import Fisher as Fisher
from .encoders.lsc import LSC as LSC
from .encoders.mixture import GaussianMixture as GaussianMixture
from .encoders.regions import GLC as GLC, GLS as GLS, Mean as Mean
from .encoders.vlad import VLAD as VLAD
from .pipeline.checks import check_part as check_part
from .pipeline.image_encoder import ImageEncoder as ImageEncoder
from .pipeline.model import ImageClassifier as ImageClassifier
from .pipeline.model_file import load_model as load_model
from .reduction.pca import PCA as PCA
from .reduction.weight_maps import WeightMaps as WeightMaps
from .reporting.ablations import ablation as ablation
from .reporting.cost_plots import plot_cost as plot_cost
from .reporting.curve_plots import plot_precision_recall as plot_precision_recall, plot_roc as plot_roc
from .reporting.difference_plots import plot_ablation as plot_ablation, plot_importance as plot_importance
from .reporting.intervals import (
    PairedDifference as PairedDifference,
    corrected_t_test as corrected_t_test,
    holm as holm,
)
from .reporting.picture_plots import plot_distance_maps as plot_distance_maps, plot_evidence as plot_evidence
from .reporting.prediction_plots import (
    plot_class_accuracy as plot_class_accuracy,
    plot_confusion as plot_confusion,
    plot_errors as plot_errors,
    plot_weight_maps as plot_weight_maps,
)
from .reporting.predictions import breakdown as breakdown, load_predictions as load_predictions
from .reporting.results import load_results as load_results
from .reporting.statistics import compare as compare
from .reporting.sweep_plots import (
    plot_heat_map as plot_heat_map,
    plot_sweep as plot_sweep,
)
from .reporting.sweeps import summarize as summarize
from .reporting.tables import results_table as results_table
from .sweeps.api import sweep as sweep
from .vocabulary.codebook import KMeans as KMeans
from .vocabulary.nearest import nearest_words as nearest_words

__version__: str
