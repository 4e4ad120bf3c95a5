"""`ime run`: a pseudo-terminal proxy that adds Chinese input to any terminal program."""
