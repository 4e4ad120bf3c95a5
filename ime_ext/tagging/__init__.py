"""Kernels of the sequence taggers: Viterbi, forward-backward and the max layer of SENNA."""
