# @package _global_
# A lighter preset than best, for any data set. experiments/search_best.py scores its channels.
dataset: {subject: scenes}  # so that no setting follows from the data set
classifier: svm
weights: auto
label: fast
channels:
  - descriptor: multiscale_sift
    descriptor.patches: [20, 40]
    descriptor.blur: 0.08
    descriptor.contrast_floor: 0.1
    encoder: vlad
    encoder.words: 256
    encoder.descriptor_pca: 94
    encoder.whiten: true
    encoder.positions: 1.2
    encoder.pyramid: [1]
    encoder.samples: 100000
  - descriptor: multiscale_sift
    descriptor.step: 8
    descriptor.patches: [12, 24]
    descriptor.blur: 0.08
    descriptor.contrast_floor: 0.1
    descriptor.flip_invariant: true
    encoder: fisher
    encoder.words: 64
    encoder.descriptor_pca: 78
    encoder.whiten: true
    encoder.samples: 100000
    encoder.threshold: 0.001
  - descriptor: color_statistics
    encoder: vlad
    encoder.words: 256
    encoder.whiten: true
    encoder.positions: 1.2
    encoder.pyramid: [1]
    encoder.samples: 100000
