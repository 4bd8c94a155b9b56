"""From region features to a short vector: weight maps, PCA and the choice of their sizes."""
