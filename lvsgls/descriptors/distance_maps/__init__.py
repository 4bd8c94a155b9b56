"""From a function of two 1-D arrays to the distances among neighbouring descriptors.

`tracing` reads the function as an expression, `formulas` arranges that for speed, `lowering` turns it into vector
instructions, and `vectorized` runs them. A function that is no such expression runs in `pairwise`. `plans` chooses.
"""
