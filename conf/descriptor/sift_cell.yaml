name: sift_cell
cell: ${scenes_or_objects:3,8}  # side in pixels; a list gives several scales, concatenated
step: ${scenes_or_objects:3,4}  # pixels between descriptors
smoothing: ${scenes_or_objects:0.0,1.0}  # a Gaussian's sigma, applied first
normalization: block  # block (by the 3 x 3 cells around), cell or none
contrast_floor: 0.003  # cells with a weaker mean gradient stay weak
root: false  # take square roots after normalising
