name: svm
C: auto  # the cost of a margin error, or auto: chosen on the training images
tolerance: 0.002  # the margin error at which the solver stops
suggests: {descriptor: sift}
