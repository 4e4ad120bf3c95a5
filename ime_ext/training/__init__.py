"""Kernels of the trainers: counting, word2vec, GloVe, Brown clustering, maximum entropy."""
