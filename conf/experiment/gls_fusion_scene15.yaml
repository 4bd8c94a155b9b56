# @package _global_
# Section 6.2 of the GLS paper: four features alone, and fused by naive-Bayes PLDA. `paper` holds its means.
trials: 5
plot:
  title: Naive-Bayes PLDA of four features
  x: label
  reference: label=all four
  names: {two-scale SIFT-: Two-scale SIFT⁻, self-similarity: Self-similarity, all four: All four}
hydra:
  mode: MULTIRUN
  sweeper:
    params:
      dataset: scene15
      classifier: plda
rows:
  - {label: HOG, channels: [&hog {descriptor: hog, encoder: gls, encoder.grid: 6}]}
  - label: two-scale SIFT-
    channels: [&sift {descriptor: sift_cell, descriptor.cell: [2, 8], encoder: gls, encoder.parts: 2, encoder.grid: 8}]
    paper: {scene15: [80.1]}
  - label: self-similarity  # with the settings of gls_table1
    channels: [&self {descriptor: self_similarity, descriptor.radius: 6, descriptor.step: 2, descriptor.patch: 3, descriptor.sharpness: 4.0, encoder: gls, encoder.grid: 2}]
  - {label: Gist, channels: [&gist {descriptor: gist, encoder.weighting: none}]}
  - {label: all four, channels: [*hog, *sift, *self, *gist], paper: {scene15: [86.6]}}
