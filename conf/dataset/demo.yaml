name: demo
root: null  # unused: the images are synthetic, drawn from a fixed seed
train: 0.5  # images of each class, or a fraction
test: null  # at most this many of each class, a fraction, or null for the rest
subject: scenes  # scenes or objects: decides the defaults of descriptors and encoders
max_side: 300  # larger images are shrunk to this; null keeps their size
min_side: null  # smaller images are enlarged to this
folds: null  # 5 for stratified folds, or groups to leave one group out
pattern: null  # reads fields from paths, as in {group}/{label}/*.png
exclude: null  # files to leave out, as in *_mask.png
table: null  # the tables or lists to read, as in labels/*.csv
path: null  # this and the next four name a column: a heading, a pattern's field or a number from 1
label: null
group: null  # none: no groups
split: null  # none: ignore a given split
fold: null  # none: ignore given folds
test_root: null  # a second set, to test on
fill_down: null  # true: a table's empty cells take the value above
match_case: null  # whether the labels a and A are two classes
skip_missing: false  # true: leave out a table's rows whose file or label is missing
find_copies: true  # unused: copies are looked for in dataset=folder only
per_class: 40  # images in each of its eight classes
suggests: {encoder.samples: 20000}
