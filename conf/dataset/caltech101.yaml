name: caltech101
root: null  # null is $LVSGLS_DATA/caltech101, downloaded if absent
train: 30  # images of each class, or a fraction
test: 50  # at most this many of each class, a fraction, or null for the rest
subject: objects  # scenes or objects: decides the defaults of descriptors and encoders
max_side: 300  # larger images are shrunk to this; null keeps their size
min_side: null  # smaller images are enlarged to this
