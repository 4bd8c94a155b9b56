# @package _global_
# Figure 6 of the LVS paper: the distance, with chi2 as its histogram distance. The paper prints no numbers for it.
trials: 5
plot:
  x: descriptor.metric
  order: [l2, l1, chi2]
  names: {l1: ℓ₁, l2: ℓ₂, chi2: Histogram (χ²), ratio: Average ratio d′/d}
hydra:
  mode: MULTIRUN
  sweeper:
    params:
      dataset: caltech101
      descriptor: lvs
      study: ratio,accuracy
      descriptor.metric: l2,l1,chi2
