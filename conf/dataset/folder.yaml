name: folder
root: null  # a folder of class folders, one with train/ and test/, or a CSV file
train: null  # images of each class, or a fraction; null is the given split, or else 0.7
test: null  # at most this many of each class, a fraction, or null for the rest
subject: objects  # scenes or objects: decides the defaults of descriptors and encoders
max_side: 300  # larger images are shrunk to this; null keeps their size
min_side: null  # smaller images are enlarged to this
