"""The cases of scaling.py."""
