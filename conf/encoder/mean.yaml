name: mean
grid: ${scenes_or_objects:4,8}  # regions along each side, or cells: one for each descriptor
displacements: paper  # no effect here; accepted so that one sweep can cover mean, glc and gls
distance: 1  # no effect here; accepted so that one sweep can cover mean, glc and gls
weighting: none  # weight maps: fisher, eigen or none
maps: auto  # how many, or auto: chosen on the training images
pca: auto  # dimensions kept, auto, or null for no PCA
order: 1  # no effect here; accepted so that one sweep can cover mean, glc and gls
parts: 1  # no effect here; accepted so that one sweep can cover mean, glc and gls
descriptor_pca: null  # shorten the descriptors first, as GLS of full SIFT needs
geometry: none  # no effect here; accepted so that one sweep can cover mean, glc and gls
center: true  # subtract the products of the means; the paper does not
power: 1.0  # signed power of the region features; the paper has 1
standardize: false  # divide each feature by its spread; the paper does not
map_decay: 0.75  # power of its eigenvalue that scales each map; the paper has 0
map_shrinkage: 0.0  # regularises the Fisher maps' scatter; the paper has 0
