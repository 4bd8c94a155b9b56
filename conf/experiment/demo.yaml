# @package _global_
# Both papers' methods beside their baselines.
trials: 3
plot:
  title: Spatial information on the synthetic demo
  x: label
  reference: label=HOG + mean
rows:
  - {label: HOG + mean, descriptor: hog, encoder: mean}
  - {label: HOG + GLC, descriptor: hog, encoder: glc}
  - {label: HOG + GLS, descriptor: hog, encoder: gls}
  - {label: SIFT + LSC, descriptor: sift, encoder: lsc, encoder.words: 256}
  - {label: LVS + LSC, descriptor: lvs, encoder: lsc, encoder.words: 256}
