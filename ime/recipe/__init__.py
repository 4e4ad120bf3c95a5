"""Builds the default model in `lexicon/` from public sources. lexicon/README.md has the steps."""
