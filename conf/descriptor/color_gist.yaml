name: color_gist
grid: ${scenes_or_objects:4,8}  # cells along each side
size: 256  # the image is stretched to this many pixels a side
scales: 6  # of the Gabor filters
orientations: 6  # at each scale
suggests: {encoder: mean, encoder.grid: cells, encoder.weighting: fisher, encoder.power: 0.5, encoder.standardize: true}
