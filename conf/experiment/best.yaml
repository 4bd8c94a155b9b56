# @package _global_
# The most accurate preset, for any data set. experiments/search_best.py scores its channels.
dataset:
  subject: scenes  # so that no setting follows from the data set
  min_side: 160
classifier: svm
weights: auto
label: best
channels:
  - descriptor: multiscale_sift  # shapes, and where they lie
    descriptor.patches: [28, 40, 60]
    descriptor.blur: 0.08
    descriptor.contrast_floor: 0.1
    encoder: fisher
    encoder.words: 384
    encoder.whiten: true
    encoder.positions: 1.2
    encoder.pyramid: [1]
    encoder.intra: true
    encoder.samples: 100000
    encoder.threshold: 0.001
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
    encoder.intra: true
    encoder.samples: 100000
    encoder.threshold: 0.001
  - descriptor: pixel_patches  # fine texture
    descriptor.flip_invariant: true
    encoder: fisher
    encoder.words: 128
    encoder.descriptor_pca: 30
    encoder.positions: 0.3
    encoder.intra: true
    encoder.samples: 100000
    encoder.threshold: 0.001
  - descriptor: self_similarity  # shape, whatever its colours
    descriptor.step: 4
    descriptor.noise: 0.01
    encoder: fisher
    encoder.words: 128
    encoder.descriptor_pca: 22
    encoder.whiten: true
    encoder.intra: true
    encoder.samples: 100000
    encoder.threshold: 0.001
  - descriptor: hog  # outlines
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
  - descriptor: pixel_patches  # coloured shapes
    descriptor.spacings: [3, 6]
    descriptor.noise: 0.1
    descriptor.color: true
    encoder: vlad
    encoder.words: 512
    encoder.whiten: true
    encoder.positions: 1.2
    encoder.pyramid: [1]
    encoder.samples: 100000
  - descriptor: color_statistics  # colours, and where they lie
    encoder: vlad
    encoder.words: 256
    encoder.whiten: true
    encoder.positions: 1.2
    encoder.pyramid: [1]
    encoder.samples: 100000
