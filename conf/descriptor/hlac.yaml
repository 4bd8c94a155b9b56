name: hlac
grid: ${scenes_or_objects:4,8}  # cells along each side
smoothing: 1.0  # a Gaussian's sigma, applied before the edges are found
low: 0.01  # the least slope along an edge, per pixel; black is 0 and white 1
high: 0.025  # the slope that an edge must reach somewhere
resolutions: [1.0, 0.5]  # factors by which the image is shrunk; 25 values for each
suggests: {encoder: mean, encoder.grid: cells, encoder.weighting: fisher, encoder.power: 0.5, encoder.standardize: true}
