"""Pinyin data: syllables, spelling rules and their costs, and the lexicon file."""
