name: paired
first: hog  # gives the grid; its settings are descriptor.first.cell and so on
second: sift_cell  # is read at the same places
