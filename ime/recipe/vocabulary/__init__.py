"""What goes into the lexicon: readings, words mined from text, and English."""
