"""File access: text decoding, atomic writes, path checks and the binary model formats."""
