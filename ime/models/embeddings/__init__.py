"""Word vectors: eight trainers, the file formats, queries, and the next-word predictor."""
