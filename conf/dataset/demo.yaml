name: demo
root: null  # unused: the images are synthetic, drawn from a fixed seed
train: 0.5  # images of each class, or a fraction
test: null  # at most this many of each class, a fraction, or null for the rest
subject: scenes  # scenes or objects: decides the defaults of descriptors and encoders
max_side: 300  # larger images are shrunk to this; null keeps their size
min_side: null  # smaller images are enlarged to this
per_class: 40  # images in each of its eight classes
suggests: {encoder.samples: 20000}
