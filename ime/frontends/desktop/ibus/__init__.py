"""The IBus engine: a client of `ime serve --desktop` that speaks the IBus protocol over D-Bus."""
