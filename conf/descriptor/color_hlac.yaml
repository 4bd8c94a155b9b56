name: color_hlac
grid: ${scenes_or_objects:4,8}  # cells along each side
distance: 1  # pixels between the two colours of a product
suggests: {encoder: mean, encoder.grid: cells, encoder.weighting: fisher, encoder.power: 0.5, encoder.standardize: true}
