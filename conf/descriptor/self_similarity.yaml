name: self_similarity
radius: 12  # pixels to the farthest patch compared
step: 5  # pixels between descriptors
patch: 5  # side of the patches, odd
noise: 0.005  # the least SSD that counts as a difference
smoothing: 0.0  # a Gaussian's sigma, applied first
color: false  # compare RGB patches
