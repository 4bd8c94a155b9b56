name: lsc
words: ${scenes_or_objects:1024,2048}  # the codebook's size
neighbors: 5  # nearest words that share a descriptor
beta: auto  # of the softmax; auto is sharpness over the codebook's mean squared error
sharpness: 1.0
pyramid: [1, 2, 4]  # levels, each n for n x n regions or [rows, cols]
samples: 100000  # training descriptors for k-means
emphasis: 0.0  # weights each element by its Fisher ratio to this power; 0 is no weighting
suggests: {descriptor: sift, classifier: svm}
