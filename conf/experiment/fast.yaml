# @package _global_
# A lighter preset than best, for any data set. experiments/search_best.py scored its channels.
dataset: {subject: scenes}  # so that no setting follows from the data set
classifier: svm
weights: auto
label: fast
channels:
  - descriptor: multiscale_sift
    descriptor.step: 8
    descriptor.patches: [16, 24, 36]
    descriptor.contrast_floor: 0.1
    encoder: fisher
    encoder.words: 64
    encoder.pyramid: [1, 2, [3, 1]]
    encoder.samples: 120000
    encoder.threshold: 0.001
  - descriptor: hog
    descriptor.cell: 6
    descriptor.step: 3
    descriptor.smoothing: 0.7
    encoder: gls
    encoder.grid: 5
    encoder.distance: 3
    encoder.geometry: sqrt
    encoder.power: 1.0
    encoder.standardize: false
    encoder.weighting: none
    encoder.pca: null
  - descriptor: color_statistics
    descriptor.step: 6
    encoder: fisher
    encoder.words: 32
    encoder.descriptor_pca: 30
    encoder.pyramid: [1, 2, [3, 1]]
    encoder.samples: 120000
    encoder.threshold: 0.001
