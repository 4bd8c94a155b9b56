# @package _global_
# Each addition to the two papers, beside the configuration that it adds to.
trials: 5
plot: {title: "Beyond the papers", x: label, panel: dataset}
hydra:
  mode: MULTIRUN
variants:
  - {dataset: scene15}
  - {dataset: caltech101, dataset.train: 15, dataset.test: 15}
rows:
  - {label: LVS, descriptor: lvs}
  - {label: LVS + angles, descriptor: lvs_angles}
  - {label: LVS + element weights, descriptor: lvs, encoder.emphasis: 0.25}
  - {label: LVS over self-similarity, descriptor: lvs, descriptor.base: self_similarity, descriptor.step: 8, descriptor.type: 3}
  - {label: GLS, descriptor: hog}
  - &root {label: GLS + matrix root, descriptor: hog, encoder.geometry: sqrt, encoder.power: 1, encoder.standardize: false}
  - {<<: *root, label: GLS + matrix log, encoder.geometry: log}
  - {label: GLS + mirror, descriptor: hog, mirror: true}
  - {label: GLS of two fused, channels: [hog, sift_cell]}
  - {label: GLS of two crossed, descriptor: paired}
  - {label: GLS over LVS, descriptor: lvs, encoder: gls, encoder.grid: 2, encoder.displacements: axes}
  - {label: SIFT + LSC, descriptor: sift}
  - {label: VLAD, descriptor: sift, encoder: vlad, encoder.positions: 0}
  - {label: VLAD + positions, descriptor: sift, encoder: vlad}
  - {label: VLAD + whitening, descriptor: sift, encoder: vlad, encoder.whiten: true}
  - {label: Fisher, descriptor: sift, encoder: fisher, encoder.positions: 0}
  - {label: Fisher + positions, descriptor: sift, encoder: fisher}
  - {label: Fisher + RootSIFT, descriptor: sift, descriptor.root: true, encoder: fisher}
  - {label: Fisher + scales, channels: [&scales {descriptor: multiscale_sift, descriptor.step: 8, descriptor.contrast_floor: 0.1}]}
  - {label: Fisher + flip invariance, channels: [{<<: *scales, descriptor.flip_invariant: true}]}
  - {label: Fisher + intra, channels: [{<<: *scales, encoder.intra: true}]}
  - {label: Fisher + pixel patches, channels: [*scales, {descriptor: pixel_patches, descriptor.step: 8}]}
  - {label: Fisher + colour, channels: &both [*scales, {descriptor: color_statistics, descriptor.step: 8}]}
  - {label: Fisher + learned weights, channels: *both, weights: auto}
