"""Visual words: the nearest ones, k-means and Gaussian mixtures."""
