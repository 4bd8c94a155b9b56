# What differs from the defaults. docs/data.md explains every setting.
name: scene15
train: 100
