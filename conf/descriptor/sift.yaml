name: sift
step: ${scenes_or_objects:8,6}  # pixels between descriptors
patch: 16  # side in pixels: 4 x 4 cells
smoothing: ${scenes_or_objects:0.0,1.0}  # a Gaussian's sigma, applied first
contrast_floor: ${scenes_or_objects:0.1,0.5}  # descriptors with a smaller raw norm stay small
root: false  # RootSIFT
suggests: {encoder: lsc}
