# @package _global_
# Section 6.3 of the GLS paper: eight features alone, and fused by naive-Bayes PLDA. `paper` holds its means.
trials: 5
plot:
  title: Naive-Bayes PLDA of eight features
  x: label
  reference: label=all eight
  names: {two-scale SIFT-: Two-scale SIFT⁻, self-similarity: Self-similarity, all eight: All eight, Color HLAC: Colour HLAC, colour Gist: Colour Gist}
hydra:
  mode: MULTIRUN
  sweeper:
    params:
      dataset: caltech101
      dataset.train: 15
      dataset.test: 15
      classifier: plda
rows:
  - {label: HLAC, channels: [&hlac {descriptor: hlac, encoder.maps: 32}]}
  - {label: Color HLAC, channels: [&color_hlac {descriptor: color_hlac, encoder.maps: 32}]}
  - {label: HOG, channels: [&hog {descriptor: hog, encoder: gls, encoder.grid: 8}]}
  - label: two-scale SIFT-
    channels: [&sift {descriptor: sift_cell, descriptor.cell: [2, 8], encoder: gls, encoder.parts: 2, encoder.grid: 8}]
    paper: {caltech101: [55.4]}
  - label: self-similarity  # with the settings of gls_table2
    channels: [&self {descriptor: self_similarity, descriptor.radius: 28, descriptor.step: 4, descriptor.noise: 0.06, descriptor.sharpness: 2.5, encoder: gls, encoder.grid: 2}]
  - {label: PHOG, channels: [&phog {descriptor: phog, encoder.maps: 32}]}
  - {label: Gist, channels: [&gist {descriptor: gist, encoder.maps: 32}]}
  - {label: colour Gist, channels: [&color_gist {descriptor: color_gist, encoder.maps: 32}]}
  - label: all eight
    channels: [*hlac, *color_hlac, *hog, *sift, *self, *phog, *gist, *color_gist]
    paper: {caltech101: [66.4, 1.0]}
