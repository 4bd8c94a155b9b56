name: color_statistics
step: 4  # pixels between descriptors
cell: 6  # side in pixels of each of the 4 x 4 cells
suggests: {encoder: fisher}
