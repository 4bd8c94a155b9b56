"""What the global features share: Gist, HLAC and PHOG give one vector for each cell of a grid."""

# Each cell is a region as it stands, and goes through the GLS paper's weight maps and PCA.
AS_REGIONS = {
    "encoder": "mean",
    "encoder.grid": "cells",
    "encoder.weighting": "fisher",
    "encoder.power": 0.5,
    "encoder.standardize": True,
}
