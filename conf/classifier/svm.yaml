name: svm
C: auto  # the cost of a margin error, or auto: chosen on the training images
tolerance: 0.002  # the margin error at which the solver stops
priors: equal  # aims at the mean per class; training aims at overall accuracy
suggests: {descriptor: sift}
