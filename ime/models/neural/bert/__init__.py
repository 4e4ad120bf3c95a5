"""Fine-tunes BERT with a low-rank adapter to rescore the decoder's hypotheses, and exports it."""
