# What differs from the defaults. docs/data.md explains every setting.
name: caltech101
train: 30
test: 50
subject: objects
