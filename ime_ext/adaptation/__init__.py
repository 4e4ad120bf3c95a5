"""Kernels of the user model: n-gram counts, the cache language model and character biases."""
