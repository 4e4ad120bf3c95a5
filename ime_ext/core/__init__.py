"""Kernels that the others build on: hashing, text, vocabularies and file access."""
