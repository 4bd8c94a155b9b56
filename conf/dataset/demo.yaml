# What differs from the defaults. docs/data.md explains every setting.
name: demo
train: 0.5
suggests: {encoder.samples: 20000}
