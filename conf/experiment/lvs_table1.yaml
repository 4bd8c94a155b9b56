# @package _global_
# Table 1 of the LVS paper. `paper` holds its mean and sd.
trials: 5
plot: {title: "LVS against joint SIFT", x: descriptor, panel: dataset, reference: descriptor=lvs}
hydra:
  mode: MULTIRUN
  sweeper:
    params:
      dataset: scene15,caltech101
rows:
  - {descriptor: lvs, paper: {caltech101: [69.5, 0.47], scene15: [74.5, 0.56]}}
  - {descriptor: joint_sift, paper: {caltech101: [72.9, 0.73], scene15: [78.6, 0.61]}}
