"""`ime serve`: sessions over JSON-RPC, for editor plug-ins. See docs/reference/protocol.md."""
