name: arrays  # the data set's files are .npy descriptor arrays of shape (rows, cols, d)
