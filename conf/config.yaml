defaults:
  - _self_
  - dataset: demo
  - descriptor: null  # those left unnamed follow from the `suggests` of the named ones
  - encoder: null
  - classifier: null
  - experiment: null

trials: 1           # random splits
seed: 0             # behind every split and sample
threads: null       # cores to use; null is all
output: null        # the result folder; null is a new one under outputs/. Name it again to resume
report: true        # false writes results only: no figures and no page
dry_run: false      # list the jobs, with their memory and disk, and run nothing
save_model: false   # true saves trial 0's model; all trains one on every image
cache: true         # keep dear stages in $LVSGLS_CACHE
channels: null      # descriptors to fuse, as in [lvs:lsc,hog:gls]
weights: null       # of the channels: null is equal, auto learns them, or a list
mirror: false       # also train on flipped images
label: ""           # a name for the rows of this run
study: accuracy     # or ratio: the LVS paper's distance ratio
ratio: {images: 1000, queries: 1000}
plot: {x: null, hue: null, panel: null, metric: null, reference: null, average: null, title: null}

rows: []  # an experiment's configurations ...
variants: []  # ... each of which runs in these ways
hydra:
  output_subdir: null
  sweep:
    dir: ${oc.env:LVSGLS_LAUNCHER_FOLDER,.}
