name: multiscale_sift
step: 4  # pixels between descriptors
patches: [12, 16, 24, 36]  # sides in pixels
blur: 0.15  # each size is smoothed by a sigma of this many cells
contrast_floor: 0.0  # as for sift at 16 pixels; it grows with the patch
root: true  # RootSIFT
flip_invariant: false  # a patch and its mirror image get the same descriptor
suggests: {encoder: fisher}
