"""How long the IBus engine and the fcitx5 addon wait for `ime serve --desktop`."""

START_WAIT_SECONDS = 1.0  # after a start, calls wait this long for the server and then fail at once
RESPONSE_TIMEOUT_SECONDS = 3.0
EXIT_TIMEOUT_SECONDS = 3.0
MAX_RESTART_DELAY_SECONDS = 8  # the delay doubles at each failure, until a server handles a key
