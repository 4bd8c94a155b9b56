"""Visual words: k-means, and the search for the nearest words or Gaussians."""
