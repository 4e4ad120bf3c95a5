"""The default reranker's character LSTM: training, distillation, export and evaluation."""
