# @package _global_
# Table 2 of the GLS paper, with its dimensions and with ours. `paper` holds its mean and sd.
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
      dataset: caltech101
      dataset.train: 15
      dataset.test: 15
      classifier: lda
variants:
  - {label: paper's dimensions}
  - {label: auto, encoder.maps: auto, encoder.pca: auto}
rows:
  - {descriptor: hog, encoder: mean, encoder.grid: 2, encoder.pca: 36, paper: {caltech101: [22.1, 1.5]}}
  - {descriptor: hog, encoder: mean, encoder.grid: 4, encoder.pca: 120, paper: {caltech101: [35.3, 1.4]}}
  - {descriptor: hog, encoder: mean, encoder.grid: 6, encoder.pca: 120, paper: {caltech101: [36.9, 0.8]}}
  - {descriptor: hog, encoder: mean, encoder.grid: 8, encoder.pca: 120, paper: {caltech101: [37.0, 1.0]}}
  - {descriptor: hog, encoder: glc, encoder.grid: 2, encoder.maps: 4, encoder.pca: 216, paper: {caltech101: [30.8, 0.9]}}
  - {descriptor: hog, encoder: glc, encoder.grid: 4, encoder.maps: 8, encoder.pca: 300, paper: {caltech101: [40.1, 1.6]}}
  - {descriptor: hog, encoder: glc, encoder.grid: 6, encoder.maps: 8, encoder.pca: 300, paper: {caltech101: [41.0, 0.6]}}
  - {descriptor: hog, encoder: glc, encoder.grid: 8, encoder.maps: 8, encoder.pca: 300, paper: {caltech101: [41.2, 1.5]}}
  - {descriptor: hog, encoder: gls, encoder.grid: 2, encoder.maps: 4, encoder.pca: 300, paper: {caltech101: [41.7, 1.3]}}
  - {descriptor: hog, encoder: gls, encoder.grid: 4, encoder.maps: 8, encoder.pca: 300, paper: {caltech101: [44.3, 1.2]}}
  - {descriptor: hog, encoder: gls, encoder.grid: 6, encoder.maps: 8, encoder.pca: 300, paper: {caltech101: [44.3, 1.0]}}
  - {descriptor: hog, encoder: gls, encoder.grid: 8, encoder.maps: 8, encoder.pca: 300, paper: {caltech101: [45.2, 0.6]}}
  - {descriptor: sift_cell, encoder: mean, encoder.grid: 2, encoder.pca: 32, paper: {caltech101: [28.1, 1.3]}}
  - {descriptor: sift_cell, encoder: mean, encoder.grid: 4, encoder.pca: 120, paper: {caltech101: [42.9, 1.2]}}
  - {descriptor: sift_cell, encoder: mean, encoder.grid: 6, encoder.pca: 120, paper: {caltech101: [44.8, 1.7]}}
  - {descriptor: sift_cell, encoder: mean, encoder.grid: 8, encoder.pca: 120, paper: {caltech101: [44.4, 0.8]}}
  - {descriptor: sift_cell, encoder: glc, encoder.grid: 2, encoder.maps: 4, encoder.pca: 176, paper: {caltech101: [31.7, 1.3]}}
  - {descriptor: sift_cell, encoder: glc, encoder.grid: 4, encoder.maps: 8, encoder.pca: 350, paper: {caltech101: [44.8, 0.7]}}
  - {descriptor: sift_cell, encoder: glc, encoder.grid: 6, encoder.maps: 8, encoder.pca: 350, paper: {caltech101: [44.6, 0.6]}}
  - {descriptor: sift_cell, encoder: glc, encoder.grid: 8, encoder.maps: 8, encoder.pca: 350, paper: {caltech101: [47.2, 1.4]}}
  - {descriptor: sift_cell, encoder: gls, encoder.grid: 2, encoder.maps: 4, encoder.pca: 600, paper: {caltech101: [46.3, 1.0]}}
  - {descriptor: sift_cell, encoder: gls, encoder.grid: 4, encoder.maps: 4, encoder.pca: 600, paper: {caltech101: [50.2, 1.2]}}
  - {descriptor: sift_cell, encoder: gls, encoder.grid: 6, encoder.maps: 4, encoder.pca: 600, paper: {caltech101: [52.6, 1.1]}}
  - {descriptor: sift_cell, encoder: gls, encoder.grid: 8, encoder.maps: 4, encoder.pca: 600, paper: {caltech101: [53.4, 1.0]}}
  # The paper leaves these settings open. docs/gls.md compares them with the defaults.
  - {<<: &self {descriptor: self_similarity, descriptor.radius: 28, descriptor.step: 4, descriptor.noise: 0.06, descriptor.sharpness: 2.5},
     encoder: mean, encoder.grid: 2, encoder.pca: 96, paper: {caltech101: [40.3, 1.4]}}
  - {<<: *self, encoder: mean, encoder.grid: 4, encoder.pca: 120, paper: {caltech101: [43.8, 1.4]}}
  - {<<: *self, encoder: mean, encoder.grid: 6, encoder.pca: 120, paper: {caltech101: [42.6, 1.5]}}
  - {<<: *self, encoder: mean, encoder.grid: 8, encoder.pca: 120, paper: {caltech101: [42.3, 1.3]}}
  - {<<: *self, encoder: glc, encoder.grid: 2, encoder.maps: 4, encoder.pca: 350, paper: {caltech101: [50.3, 1.0]}}
  - {<<: *self, encoder: glc, encoder.grid: 4, encoder.maps: 6, encoder.pca: 350, paper: {caltech101: [50.7, 0.9]}}
  - {<<: *self, encoder: glc, encoder.grid: 6, encoder.maps: 6, encoder.pca: 350, paper: {caltech101: [51.7, 1.4]}}
  - {<<: *self, encoder: glc, encoder.grid: 8, encoder.maps: 6, encoder.pca: 350, paper: {caltech101: [51.4, 1.4]}}
  - {<<: *self, encoder: gls, encoder.grid: 2, encoder.maps: 4, encoder.pca: 350, paper: {caltech101: [52.6, 0.8]}}
  - {<<: *self, encoder: gls, encoder.grid: 4, encoder.maps: 6, encoder.pca: 350, paper: {caltech101: [52.5, 1.3]}}
