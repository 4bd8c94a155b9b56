# @package _global_
# The most accurate preset, for any data set: a pretrained network's own vector, and the second moments of three of
# its layers, all from one forward pass. It needs the extra `networks`. experiments/search_pretrained.py chose it.
dataset:
  subject: scenes  # so that no setting follows from the data set
classifier: svm
weights: [0.7, 1, 1, 1]
label: pretrained
channels:
  - &whole_image
    descriptor: network
    descriptor.model: facebook/dinov2-small
    descriptor.input_size: 336
    descriptor.crop: false
    descriptor.layer: pooled
  - &moments
    <<: *whole_image
    descriptor.layer: last
    encoder: glc
    encoder.grid: 1
    encoder.descriptor_pca: 96
    encoder.geometry: sqrt
    encoder.power: 1.0
    encoder.standardize: false
    encoder.weighting: none
    encoder.pca: null
  - {<<: *moments, descriptor.layer: 10}
  - {<<: *moments, descriptor.layer: 8}
