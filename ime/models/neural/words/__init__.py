"""The classic neural language models over words. PyTorch trains them, and numpy runs them.

Model files store the keys of each network's `weights`. The key `features` is the table of word
embeddings, after the papers' term "feature vectors".
"""
