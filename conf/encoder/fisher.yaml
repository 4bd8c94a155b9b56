name: fisher
words: 64  # Gaussians
descriptor_pca: 62  # the most dimensions kept of each descriptor, or null for no PCA
whiten: false  # equalise the PCA's axes, then give each descriptor unit length
positions: 1.0  # the weight of the appended x and y; 0 appends none
pyramid: [1, [3, 1]]  # levels, each n for n x n regions or [rows, cols]
samples: 250000  # training descriptors for the PCA and the Gaussians
power: 0.5  # signed power of every element
normalization: regions  # l2: regions (each, then the whole), whole or none
layers: 1  # descriptors at each position; a descriptor of several scales sets it
threshold: 1.0e-6  # a Gaussian under this share of a descriptor's likeliest one is skipped
intra: false  # give each Gaussian's two vectors unit length first
suggests: {descriptor: sift, classifier: svm}
