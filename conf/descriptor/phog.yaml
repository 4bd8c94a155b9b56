name: phog
grid: 8  # cells along each side of the finest level; 8 is level 3
smoothing: 1.0  # a Gaussian's sigma, applied before the edges are found
low: 0.01  # the least slope along an edge, per pixel; black is 0 and white 1
high: 0.025  # the slope that an edge must reach somewhere
bins: 20  # orientations
signed: false  # over 360 degrees, and not 180
pyramid: false  # all levels as one cell, in place of the finest level's cells
suggests: {encoder: mean, encoder.grid: cells, encoder.weighting: fisher, encoder.power: 0.5, encoder.standardize: true}
