"""Restarts the IBus component when it is killed, which ibus-daemon does not do."""

import os
import signal
import time

RESTART_DELAY_SECONDS = 0.5
STOP_SIGNALS = (signal.SIGTERM, signal.SIGHUP, signal.SIGINT)


def fork_supervised() -> bool:
    """Return in a child process, with whether that child replaces one that a signal killed.

    The calling process never returns. It forwards stop signals, and exits with the child's status.
    """
    is_restart = False
    while True:
        watched_signals = {*STOP_SIGNALS, signal.SIGCHLD}
        signal.pthread_sigmask(signal.SIG_BLOCK, watched_signals)
        if (child_id := os.fork()) == 0:
            signal.pthread_sigmask(signal.SIG_UNBLOCK, watched_signals)
            return is_restart
        while (result := os.waitpid(child_id, os.WNOHANG))[0] == 0:
            if (signal_number := signal.sigwait(watched_signals)) in STOP_SIGNALS:
                os.kill(child_id, signal_number)
        exit_code = os.waitstatus_to_exitcode(result[1])
        if exit_code >= 0 or -exit_code in STOP_SIGNALS:
            raise SystemExit(max(exit_code, 0))
        is_restart = True
        time.sleep(RESTART_DELAY_SECONDS)
