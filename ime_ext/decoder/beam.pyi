"""No Python interface: `ime_ext.decoder.search` calls this module."""
