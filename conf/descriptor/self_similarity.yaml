name: self_similarity
radius: ${scenes_or_objects:12,16}  # pixels to the farthest patch compared
step: 5  # pixels between descriptors
patch: 5  # side of the patches, odd
noise: ${scenes_or_objects:0.005,0.03}  # the least SSD that counts as a difference
smoothing: ${scenes_or_objects:0.0,1.0}  # a Gaussian's sigma, applied first
color: false  # compare RGB patches
