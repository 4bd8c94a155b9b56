name: scene15
root: null  # null is $LVSGLS_DATA/scene15, downloaded if absent
train: 100  # images of each class, or a fraction
test: null  # at most this many of each class, a fraction, or null for the rest
subject: scenes  # scenes or objects: decides the defaults of descriptors and encoders
max_side: 300  # larger images are shrunk to this; null keeps their size
min_side: null  # smaller images are enlarged to this
