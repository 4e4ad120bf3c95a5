"""Ranks the decoder's n-best list. `ime.rerank.ranker` runs the stages in order."""
