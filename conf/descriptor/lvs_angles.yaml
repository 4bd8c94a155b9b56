name: lvs_angles
base: sift  # the descriptor compared; its settings join these, as in descriptor.step=6
size: 3  # the region's side, in descriptors
weight: 0.5  # of the angles' cosines, beside the distances
suggests: {encoder: lsc}
