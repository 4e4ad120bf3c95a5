"""Downloads the sources that `lexicon/sources.toml` lists, and extracts their text."""
