name: plda
shrinkage: auto  # of the within-class scatter, or auto: chosen on the training images
