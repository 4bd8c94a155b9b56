# @package _global_
# An ablation that the GLS paper lacks: which displacements, how far, and on which grid.
trials: 5
plot: {title: "HOG + GLS by displacements", x: encoder.distance, hue: encoder.displacements, panel: encoder.grid}
hydra:
  mode: MULTIRUN
  sweeper:
    params:
      dataset: scene15
      descriptor: hog
      encoder: gls
      classifier: lda
      encoder.maps: 4
      encoder.pca: 500
      encoder.grid: 2,6
      encoder.displacements: none,axes,diagonals,paper
      encoder.distance: 1,2,4
