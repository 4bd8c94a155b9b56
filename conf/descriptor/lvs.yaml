name: lvs
base: sift  # the descriptor compared; its settings join these, as in descriptor.step=6
size: 3  # S: the region's side, in descriptors
rule: C  # the pairs: A 4-neighbours, B 8-neighbours, C all, or [[p, q], ...]
type: A  # distances for a pair: A one, B four, C sixteen, a number of equal parts, or lists of elements
metric: l2  # l2, l1, chi2, intersection, cosine or hellinger
normalization: none  # of the LVS vector: none, l1, l1.5 or l2
suggests: {encoder: lsc}
