"""Back-off n-gram models: counting, smoothing, mixing, pruning and file formats."""
