name: joint_sift
base: sift  # the descriptor concatenated; its settings join these, as in descriptor.step=6
size: 3  # the region's side, in descriptors
suggests: {encoder: lsc}
