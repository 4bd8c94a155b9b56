defaults:
  - _self_
  - dataset: null  # the demo
  - descriptor: null  # those left unnamed follow from what the named ones suggest
  - encoder: null
  - classifier: null
  - experiment: null

trials: 1           # random splits, or repeats of dataset.folds
seed: 0             # behind every split and sample
threads: null       # cores to use; null is all
output: null        # the result folder; null is a new one under outputs/. Name it again to resume
report: true        # false writes results only: no figures and no page
dry_run: false      # list the jobs, with their memory and disk, and run nothing
save_model: false   # true saves trial 0's model; all trains one on every image
cache: true         # keep expensive stages in $LVSGLS_CACHE
channels: null      # descriptors to fuse, as in [lvs:lsc,hog:gls]
weights: null       # of the channels: null is equal, auto learns them, or a list
mirror: false       # also train on flipped images
select: null        # swept keys to choose by validation; see select.metric and select.budget
label: ""           # a name for the rows of this run
study: accuracy     # or ratio: the LVS paper's distance ratio

plot: {}  # the report's options
rows: []  # an experiment's configurations ...
variants: []  # ... each of which runs in these ways
hydra:
  output_subdir: null
  run:
    dir: ""  # either of these, if set, is the result folder
  sweep:
    dir: ""
