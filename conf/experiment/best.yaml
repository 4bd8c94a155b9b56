# @package _global_
# The most accurate preset without a network, for any data set. experiments/search_best.py scores its channels.
dataset:
  subject: scenes  # so that no setting follows from the data set
  min_side: 160
classifier: ridge
weights: auto
label: best
channels:
  - descriptor: multiscale_sift  # the layout of shapes
    descriptor.step: 8
    descriptor.patches: [28, 56, 96]
    descriptor.blur: 0.08
    descriptor.contrast_floor: 0.1
    <<: &layout
      <<: &fisher {encoder: fisher, encoder.intra: true, encoder.samples: 50000, encoder.threshold: 0.001}
      encoder.words: 32
      encoder.whiten: true
      encoder.positions: 0.5
      encoder.pyramid: [2, 3]
  - descriptor: joint_sift  # the layout of outlines, whichever side is the darker
    descriptor.base: hog
    descriptor.cell: 7
    descriptor.step: 6
    descriptor.size: 5
    descriptor.smoothing: 0.7
    descriptor.root: true
    <<: *layout
  - descriptor: joint_sift  # the layout of Gabor energies, in the image stretched to a square
    descriptor.base: gist
    descriptor.base.size: 128
    descriptor.scales: 3
    descriptor.orientations: 8
    descriptor.grid: 32
    descriptor.size: 4
    <<: *layout
    encoder.words: 16
    encoder.pyramid: [3]
  - descriptor: multiscale_sift  # whole parts of objects
    descriptor.patches: [40, 60]
    descriptor.blur: 0.08
    descriptor.contrast_floor: 0.1
    <<: &vlad {encoder: vlad, encoder.words: 256, encoder.whiten: true, encoder.positions: 1.2, encoder.pyramid: [1]}
    encoder.descriptor_pca: 94
    encoder.samples: 100000
  - descriptor: multiscale_sift  # texture, whichever way it faces
    descriptor.step: 7
    descriptor.patches: [8, 16, 32]
    descriptor.blur: 0.08
    descriptor.contrast_floor: 0.1
    descriptor.flip_invariant: true
    <<: *fisher
    encoder.words: 128
    encoder.whiten: true
  - descriptor: pixel_patches  # fine texture
    descriptor.flip_invariant: true
    <<: *fisher
    encoder.words: 128
    encoder.descriptor_pca: 30
    encoder.positions: 0.3
    encoder.samples: 100000
  - descriptor: lbp  # fine texture, whatever its contrast
    descriptor.radius: [1, 3]
    descriptor.cell: 8
    <<: *fisher
    encoder.whiten: true
    encoder.positions: 0.5
  - descriptor: color_statistics  # colours, and where they lie
    descriptor.step: 6
    descriptor.cell: 7
    <<: *vlad
    encoder.samples: 50000
