"""Inference for the quantised neural rerankers: LSTM, BERT, word vectors and their predictor."""
