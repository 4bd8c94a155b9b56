name: lda
shrinkage: auto  # of the within-class scatter, or auto: chosen on the training images
