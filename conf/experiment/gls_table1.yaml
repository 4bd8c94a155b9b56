# @package _global_
# Table 1 of the GLS paper, with its dimensions and with ours. `paper` holds its mean and sd.
trials: 5
plot:
  title: Single features with LDA
  x: encoder.grid
  hue: encoder
  panel: descriptor
  reference: encoder=mean
  order: [hog, sift_cell, self_similarity, paper's dimensions]
  names: {label: Dimensions, label=auto: Validated sizes, label=paper's dimensions: Paper's sizes}
hydra:
  mode: MULTIRUN
  sweeper:
    params:
      dataset: scene15
      classifier: lda
variants:
  - {label: paper's dimensions}
  - {label: auto, encoder.maps: auto, encoder.pca: auto}
rows:
  - {descriptor: hog, encoder: mean, encoder.grid: 2, encoder.pca: 36, paper: {scene15: [54.8, 1.4]}}
  - {descriptor: hog, encoder: mean, encoder.grid: 4, encoder.pca: 100, paper: {scene15: [61.5, 1.8]}}
  - {descriptor: hog, encoder: mean, encoder.grid: 6, encoder.pca: 100, paper: {scene15: [62.3, 0.6]}}
  - {descriptor: hog, encoder: mean, encoder.grid: 8, encoder.pca: 100, paper: {scene15: [61.2, 1.1]}}
  - {descriptor: hog, encoder: glc, encoder.grid: 2, encoder.maps: 4, encoder.pca: 216, paper: {scene15: [67.6, 1.0]}}
  - {descriptor: hog, encoder: glc, encoder.grid: 4, encoder.maps: 8, encoder.pca: 300, paper: {scene15: [72.9, 1.3]}}
  - {descriptor: hog, encoder: glc, encoder.grid: 6, encoder.maps: 8, encoder.pca: 300, paper: {scene15: [74.2, 0.5]}}
  - {descriptor: hog, encoder: glc, encoder.grid: 8, encoder.maps: 8, encoder.pca: 300, paper: {scene15: [74.5, 0.7]}}
  - {descriptor: hog, encoder: gls, encoder.grid: 2, encoder.maps: 4, encoder.pca: 300, paper: {scene15: [72.6, 1.0]}}
  - {descriptor: hog, encoder: gls, encoder.grid: 4, encoder.maps: 5, encoder.pca: 500, paper: {scene15: [75.9, 0.9]}}
  - {descriptor: hog, encoder: gls, encoder.grid: 6, encoder.maps: 5, encoder.pca: 500, paper: {scene15: [77.3, 0.8]}}
  - {descriptor: hog, encoder: gls, encoder.grid: 8, encoder.maps: 5, encoder.pca: 500, paper: {scene15: [77.1, 0.7]}}
  - {descriptor: sift_cell, encoder: mean, encoder.grid: 2, encoder.pca: 32, paper: {scene15: [56.6, 1.2]}}
  - {descriptor: sift_cell, encoder: mean, encoder.grid: 4, encoder.pca: 60, paper: {scene15: [63.1, 0.9]}}
  - {descriptor: sift_cell, encoder: mean, encoder.grid: 6, encoder.pca: 80, paper: {scene15: [62.5, 0.7]}}
  - {descriptor: sift_cell, encoder: mean, encoder.grid: 8, encoder.pca: 120, paper: {scene15: [61.1, 1.4]}}
  - {descriptor: sift_cell, encoder: glc, encoder.grid: 2, encoder.maps: 4, encoder.pca: 176, paper: {scene15: [56.9, 1.6]}}
  - {descriptor: sift_cell, encoder: glc, encoder.grid: 4, encoder.maps: 8, encoder.pca: 350, paper: {scene15: [66.9, 0.9]}}
  - {descriptor: sift_cell, encoder: glc, encoder.grid: 6, encoder.maps: 8, encoder.pca: 350, paper: {scene15: [69.0, 1.3]}}
  - {descriptor: sift_cell, encoder: glc, encoder.grid: 8, encoder.maps: 8, encoder.pca: 350, paper: {scene15: [70.4, 0.8]}}
  - {descriptor: sift_cell, encoder: gls, encoder.grid: 2, encoder.maps: 4, encoder.pca: 600, paper: {scene15: [66.2, 1.3]}}
  - {descriptor: sift_cell, encoder: gls, encoder.grid: 4, encoder.maps: 4, encoder.pca: 600, paper: {scene15: [73.1, 1.0]}}
  - {descriptor: sift_cell, encoder: gls, encoder.grid: 6, encoder.maps: 4, encoder.pca: 600, paper: {scene15: [74.3, 0.9]}}
  - {descriptor: sift_cell, encoder: gls, encoder.grid: 8, encoder.maps: 4, encoder.pca: 600, paper: {scene15: [75.3, 0.7]}}
  # The paper leaves these settings open. docs/gls.md compares them with the defaults.
  - {<<: &self {descriptor: self_similarity, descriptor.radius: 6, descriptor.step: 2, descriptor.patch: 3, descriptor.sharpness: 4.0},
     encoder: mean, encoder.grid: 2, encoder.pca: 96, paper: {scene15: [64.3, 1.3]}}
  - {<<: *self, encoder: mean, encoder.grid: 4, encoder.pca: 100, paper: {scene15: [65.9, 0.7]}}
  - {<<: *self, encoder: mean, encoder.grid: 6, encoder.pca: 100, paper: {scene15: [63.3, 0.9]}}
  - {<<: *self, encoder: mean, encoder.grid: 8, encoder.pca: 100, paper: {scene15: [60.9, 1.4]}}
  - {<<: *self, encoder: glc, encoder.grid: 2, encoder.maps: 2, encoder.pca: 400, paper: {scene15: [80.0, 0.6]}}
  - {<<: *self, encoder: glc, encoder.grid: 4, encoder.maps: 2, encoder.pca: 400, paper: {scene15: [79.4, 0.7]}}
  - {<<: *self, encoder: glc, encoder.grid: 6, encoder.maps: 2, encoder.pca: 400, paper: {scene15: [78.7, 0.9]}}
  - {<<: *self, encoder: glc, encoder.grid: 8, encoder.maps: 2, encoder.pca: 400, paper: {scene15: [78.3, 0.9]}}
  - {<<: *self, encoder: gls, encoder.grid: 2, encoder.maps: 2, encoder.pca: 400, paper: {scene15: [80.8, 0.7]}}
  - {<<: *self, encoder: gls, encoder.grid: 4, encoder.maps: 2, encoder.pca: 400, paper: {scene15: [80.4, 0.7]}}
