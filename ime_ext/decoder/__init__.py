"""The search: keys -> syllable graph -> word lattice -> beam -> n-best list and its features."""
