name: lda
shrinkage: auto  # of the within-class scatter, or auto: chosen on the training images
mean_scale: auto  # draws class means to their centre; auto: measured with shrinkage=auto, or else 1, as in the paper
priors: equal  # aims at the mean per class; training aims at overall accuracy
