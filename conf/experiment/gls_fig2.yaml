# @package _global_
# Figure 2 of the GLS paper: accuracy against the number of weight maps. The paper prints no numbers for it.
trials: 5
plot:
  x: encoder.maps
  hue: encoder.pca
  panel: encoder
  names: {encoder=glc: SIFT⁻ + GLC + FWM, encoder=gls: SIFT⁻ + GLS}
hydra:
  mode: MULTIRUN
  sweeper:
    params:
      dataset: caltech101
      dataset.train: 15
      dataset.test: 15
      descriptor: sift_cell
      classifier: plda
      encoder: glc,gls
      encoder.grid: 8
      encoder.map_decay: 0  # as in the paper; the default fades weak maps, which flattens the peak
      encoder.maps: 1,2,4,6,8,10,12,16,24,32,64
      encoder.pca: 100,200,400,800
