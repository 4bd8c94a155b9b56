# @package _global_
# Table 2 of the LVS paper. `paper` holds its mean and sd.
trials: 5
plot: {title: "LVS, SIFT and both", x: descriptor, panel: dataset, reference: descriptor=sift}
hydra:
  mode: MULTIRUN
  sweeper:
    params:
      dataset: scene15,caltech101
rows:
  - {descriptor: lvs, paper: {caltech101: [69.5, 0.47], scene15: [74.5, 0.56]}}
  - {descriptor: sift, paper: {caltech101: [74.1, 0.95], scene15: [82.6, 0.14]}}
  - {channels: [lvs, sift], paper: {caltech101: [75.0, 0.67], scene15: [83.2, 0.58]}}
