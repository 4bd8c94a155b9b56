name: pixel_patches
step: 4  # pixels between descriptors
side: 6  # samples along each side of a patch
spacings: [1, 2, 4]  # pixels between samples, for each scale
noise: 0.03  # a patch whose deviation is under this fades towards zero; white is 1
color: false  # sample red, green and blue
flip_invariant: false  # describe a patch and its mirror image alike
suggests: {encoder: fisher}
