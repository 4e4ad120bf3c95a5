"""Neural language models and rerankers. Training needs PyTorch, from the `train` extra."""
