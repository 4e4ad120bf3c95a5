"""Runs `ime serve --desktop` as a child process, and restarts it when it fails."""

import asyncio
import json
import socket
import subprocess
import sys
import time
from collections.abc import Callable, Sequence
from contextlib import suppress

from ime.frontends.desktop.panel import Update
from ime.frontends.desktop.server_limits import (
    EXIT_TIMEOUT_SECONDS,
    MAX_RESTART_DELAY_SECONDS,
    RESPONSE_TIMEOUT_SECONDS,
    START_WAIT_SECONDS,
)


class ServerProcess:
    """Calls are synchronous, which keeps events in order. Use it inside a running event loop.

    `on_ready` is called when a server has started, and `on_failure` when it has exited, returned an
    error or timed out.
    """

    def __init__(
        self, command: Sequence[str], on_ready: Callable[[], None], on_failure: Callable[[], None]
    ) -> None:
        self._command = command
        self._on_ready = on_ready
        self._on_failure = on_failure
        self._loop = asyncio.get_running_loop()
        self._restart_delay = 0
        self._restart_timer: asyncio.TimerHandle | None = None
        self._start()

    @property
    def is_failing_repeatedly(self) -> bool:
        return not self._is_ready and self._restart_delay > 1

    def call(self, method: str, **params: object) -> Update | None:
        """Return the result of `method`, or None if no server is available."""
        if self._process and not self._is_ready:
            self._receive_ping(self._start_time + START_WAIT_SECONDS - time.monotonic())
        if not self._is_ready:
            return None
        try:
            self._send(method, params)
            update = self._receive(RESPONSE_TIMEOUT_SECONDS)
        except (OSError, ValueError) as error:
            self._handle_failure(error)
            return None
        if update.get("handled"):
            self._restart_delay = 0
        return update

    def close(self) -> None:
        """Stop the server, which saves the profile, and do not restart it."""
        if self._restart_timer:
            self._restart_timer.cancel()
        self._stop(EXIT_TIMEOUT_SECONDS)

    def _start(self) -> None:
        self._is_ready = False
        self._start_time = time.monotonic()
        self._received = b""
        self._process: subprocess.Popen[bytes] | None = None
        self._socket, child_socket = socket.socketpair()
        self._loop.add_reader(self._socket, self._handle_readable)
        try:
            with child_socket:
                descriptor = child_socket.fileno()
                self._process = subprocess.Popen(self._command, stdin=descriptor, stdout=descriptor)
            self._send("ping", {})
        except OSError as error:
            self._loop.call_soon(self._handle_failure, error)
            self._loop.remove_reader(self._socket)

    def _stop(self, timeout: float) -> None:
        """Close the server's input, and kill it if it has not exited after `timeout` seconds."""
        self._is_ready = False
        if self._socket.fileno() >= 0:
            self._loop.remove_reader(self._socket)
            self._socket.close()
        if process := self._process:
            self._process = None
            with suppress(subprocess.TimeoutExpired):
                process.wait(timeout)
            process.kill()
            process.wait()

    def _handle_readable(self) -> None:
        if self._is_ready:  # the server sends nothing unrequested
            self._handle_failure(ConnectionError("the process exited"))
        else:
            self._receive_ping(0)

    def _receive_ping(self, timeout: float) -> None:
        try:
            self._receive(timeout)
        except TimeoutError, BlockingIOError:
            return
        except (OSError, ValueError) as error:
            self._handle_failure(error)
        else:
            self._is_ready = True
            self._loop.call_soon(self._on_ready)

    def _handle_failure(self, error: Exception) -> None:
        if self._socket.fileno() < 0:  # already handled
            return
        print(f"ime: restarting `ime serve --desktop`: {error}", file=sys.stderr)
        self._stop(0 if isinstance(error, TimeoutError) else EXIT_TIMEOUT_SECONDS)
        self._restart_timer = self._loop.call_later(self._restart_delay, self._start)
        self._restart_delay = min(max(2 * self._restart_delay, 1), MAX_RESTART_DELAY_SECONDS)
        self._on_failure()

    def _send(self, method: str, params: dict[str, object]) -> None:
        request = {"jsonrpc": "2.0", "id": 0, "method": method, "params": params}
        self._socket.settimeout(RESPONSE_TIMEOUT_SECONDS)
        self._socket.sendall(json.dumps(request).encode() + b"\n")

    def _receive(self, timeout: float) -> Update:
        self._socket.settimeout(max(timeout, 0))
        while not self._received.endswith(b"\n"):
            if not (data := self._socket.recv(1 << 16)):
                raise ConnectionError("the process exited")
            self._received += data
        line, self._received = self._received, b""
        response = json.loads(line)
        if "error" in response:
            raise ValueError(response["error"]["message"])
        update: Update = response["result"]
        return update
