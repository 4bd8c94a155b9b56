# @package _global_
# Figure 5 of the LVS paper: normalising the LVS vector. The paper prints no numbers for it.
trials: 5
plot:
  x: descriptor.normalization
  names: {ratio: Average ratio d′/d}
hydra:
  mode: MULTIRUN
  sweeper:
    params:
      dataset: caltech101
      descriptor: lvs
      study: ratio,accuracy
      descriptor.normalization: none,l1,l1.5,l2
