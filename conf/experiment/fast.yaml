# @package _global_
# A lighter preset than best, for any data set. experiments/search_best.py scores its channels.
dataset:
  subject: scenes  # so that no setting follows from the data set
  min_side: 160
classifier: ridge
weights: auto
label: fast
channels:
  - descriptor: multiscale_sift  # the layout of shapes
    descriptor.step: 8
    descriptor.patches: [28, 56, 96]
    descriptor.blur: 0.08
    descriptor.contrast_floor: 0.1
    encoder: fisher
    encoder.words: 32
    encoder.whiten: true
    encoder.positions: 0.5
    encoder.pyramid: [2, 3]
    encoder.intra: true
    encoder.samples: 50000
    encoder.threshold: 0.001
  - descriptor: pixel_patches  # texture
    descriptor.step: 6
    descriptor.flip_invariant: true
    encoder: fisher
    encoder.descriptor_pca: 30
    encoder.positions: 0.3
    encoder.intra: true
    encoder.samples: 100000
    encoder.threshold: 0.001
  - descriptor: color_statistics  # colours, and where they lie
    descriptor.step: 6
    descriptor.cell: 7
    encoder: vlad
    encoder.words: 256
    encoder.whiten: true
    encoder.positions: 1.2
    encoder.pyramid: [1]
    encoder.samples: 50000
