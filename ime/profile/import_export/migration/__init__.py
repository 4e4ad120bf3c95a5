"""Finds the words and settings of other installed input methods, for `ime migrate`."""
