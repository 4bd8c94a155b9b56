# @package _global_
# Do the two papers' methods improve on a pretrained network's own vector? It needs the extra `networks`.
# Each encoder has the settings that descriptor=network suggests for it.
trials: 5
plot: {title: "The papers' methods over a network's features", x: dataset.train, hue: label, panel: descriptor.model, reference: label=Pooled}
hydra:
  mode: MULTIRUN
  sweeper:
    params:
      descriptor.crop: false
      classifier: svm
variants:
  - {dataset: scene15, dataset.train: 5, dataset.test: 40}
  - {dataset: scene15, dataset.train: 20, dataset.test: 40}
  - {dataset: scene15, dataset.train: 100, dataset.test: 40}
  - {dataset: caltech101, dataset.train: 2, dataset.test: 10}
  - {dataset: caltech101, dataset.train: 5, dataset.test: 10}
  - {dataset: caltech101, dataset.train: 15, dataset.test: 10}
rows:
  - &pooled {label: Pooled, descriptor: network, descriptor.model: facebook/dinov2-small, descriptor.layer: pooled}
  - &map {<<: *pooled, label: Mean, descriptor.layer: last, encoder: mean}
  - {<<: *map, label: GLC, encoder: glc}
  - {<<: *map, label: GLS, encoder: gls}
  - {<<: *map, label: Fisher, encoder: fisher}
  - &lvs {<<: *map, label: LVS, descriptor: lvs, descriptor.base: network, descriptor.size: 2, descriptor.type: 16,
          encoder: lsc, encoder.words: 256, encoder.samples: 20000}
  - &lvs_glc {<<: *map, label: GLC of LVS, descriptor: lvs, descriptor.base: network, descriptor.size: 2,
              descriptor.rule: A, descriptor.type: 64, encoder: glc, encoder.grid: 1, encoder.descriptor_pca: 96,
              encoder.geometry: sqrt, encoder.power: 1.0, encoder.standardize: false, encoder.weighting: none,
              encoder.pca: null}
  # ResNet-18's pooled vector is the mean of its last stage, 7 x 7. Its maps here are the stage before, 14 x 14.
  - {<<: *pooled, descriptor.model: microsoft/resnet-18}
  - &stage {<<: *map, descriptor.model: microsoft/resnet-18, descriptor.layer: 3}
  - {<<: *stage, label: GLC, encoder: glc}
  - {<<: *stage, label: GLS, encoder: gls}
  - {<<: *stage, label: Fisher, encoder: fisher}
  - {<<: *lvs, descriptor.model: microsoft/resnet-18, descriptor.layer: 3}
  - {<<: *lvs_glc, descriptor.model: microsoft/resnet-18, descriptor.layer: 3}
