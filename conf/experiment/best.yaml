# @package _global_
# The most accurate preset, for any data set. experiments/search_best.py scores its channels.
dataset: {subject: scenes}  # so that no setting follows from the data set
classifier: svm
weights: auto
label: best
channels:
  - descriptor: multiscale_sift  # shapes, and where they lie
    descriptor.patches: [12, 20, 32, 48]
    descriptor.blur: 0.08
    descriptor.contrast_floor: 0.1
    encoder: vlad
    encoder.words: 512
    encoder.descriptor_pca: 94
    encoder.whiten: true
    encoder.positions: 1.2
    encoder.pyramid: [1]
    encoder.samples: 100000
  - descriptor: multiscale_sift  # whole parts of objects
    descriptor.patches: [40, 60]
    descriptor.blur: 0.08
    descriptor.contrast_floor: 0.1
    encoder: vlad
    encoder.words: 256
    encoder.descriptor_pca: 94
    encoder.whiten: true
    encoder.positions: 1.2
    encoder.pyramid: [1]
    encoder.samples: 100000
  - descriptor: multiscale_sift  # texture, whichever way it faces
    descriptor.step: 5
    descriptor.patches: [8, 12, 20, 32]
    descriptor.blur: 0.08
    descriptor.contrast_floor: 0.1
    descriptor.flip_invariant: true
    encoder: fisher
    encoder.words: 128
    encoder.descriptor_pca: 78
    encoder.whiten: true
    encoder.samples: 100000
    encoder.threshold: 0.001
  - descriptor: sift
    descriptor.step: 6
    descriptor.patch: 24
    descriptor.smoothing: 1.0
    descriptor.contrast_floor: 0.7
    descriptor.root: true
    encoder: lsc
    encoder.words: 2048
  - descriptor: self_similarity
    descriptor.step: 4
    descriptor.noise: 0.01
    encoder: fisher
    encoder.words: 128
    encoder.samples: 100000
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
    encoder: vlad
    encoder.words: 256
    encoder.whiten: true
    encoder.positions: 1.2
    encoder.pyramid: [1]
    encoder.samples: 100000
  - descriptor: color_statistics
    descriptor.step: 6
    encoder: fisher
    encoder.words: 32
    encoder.descriptor_pca: 30
    encoder.samples: 100000
    encoder.threshold: 0.001
