# @package _global_
# Figure 4 of the LVS paper: region size, pairing rule and type of similarity. The paper prints no numbers for it.
trials: 5
plot:
  x: descriptor.rule
  hue: descriptor.type
  panel: descriptor.size
  names: {ratio: Average ratio d′/d}
hydra:
  mode: MULTIRUN
  sweeper:
    params:
      dataset: caltech101
      descriptor: lvs
      study: ratio,accuracy
      descriptor.size: 2,3,4
      descriptor.rule: A,B,C
      descriptor.type: A,B,C
