"""Delays learning from a commit until the child has displayed it.

Text that the child does not echo may be a secret at a prompt that was not recognised.
"""

import time
from dataclasses import dataclass, field

from ime.composition.pending_update import PendingUpdate
from ime.decoder.converter import MAX_CONTEXT_LENGTH
from ime.frontends.pty.output_text import strip_escapes

_ECHO_TIMEOUT_SECONDS = 5.0
_MAX_ECHO_SEARCH_BYTES = 1 << 15


@dataclass
class _UnconfirmedCommit:
    text: str
    update: PendingUpdate | None
    line_prefix: str  # the input before `text` on its line
    output: bytes = b""  # the child's output since the commit
    has_line_ended: bool = False
    commit_time: float = field(default_factory=time.monotonic)


class EchoTracker:
    """`echoed_text` holds the latest echoed commits. It is safe to use as context."""

    def __init__(self) -> None:
        self.echoed_text = ""
        self._line_text = ""  # the input on the current line
        self._unconfirmed_commits: list[_UnconfirmedCommit] = []

    @property
    def has_line_text(self) -> bool:
        return bool(self._line_text)

    def record_text(self, text: str) -> None:
        """Record input that the child receives and that is never learned."""
        self._line_text = (self._line_text + text)[-MAX_CONTEXT_LENGTH:]

    def record_commit(self, text: str, update: PendingUpdate | None) -> None:
        """Record a commit that the child receives. `update` is learned once `text` is echoed."""
        self._unconfirmed_commits.append(_UnconfirmedCommit(text, update, self._line_text))
        self.record_text(text)

    def end_line(self) -> None:
        self._line_text = ""
        if not self.echoed_text.endswith("\n"):
            self.echoed_text += "\n"
        for commit in self._unconfirmed_commits:
            commit.has_line_ended = True

    def observe_output(self, output: bytes) -> None:
        if self._unconfirmed_commits:
            self._unconfirmed_commits = [
                commit
                for commit in self._unconfirmed_commits
                if not self._resolve_commit(commit, output)
            ]

    def _resolve_commit(self, commit: _UnconfirmedCommit, output: bytes) -> bool:
        """Learn from `commit` if `output` completes its echo. Return whether to stop tracking it.

        After Enter, the output must repeat the input line to count as an echo. Other output is the
        child's response, which may quote a secret.
        """
        if time.monotonic() - commit.commit_time > _ECHO_TIMEOUT_SECONDS:
            return True
        commit.output += output[:_MAX_ECHO_SEARCH_BYTES]
        displayed_text = _remove_whitespace(strip_escapes(commit.output))
        start = displayed_text.find(_remove_whitespace(commit.text))
        if start < 0:
            return len(commit.output) >= _MAX_ECHO_SEARCH_BYTES
        repeats_line = _remove_whitespace(commit.line_prefix).endswith(displayed_text[:start])
        if repeats_line or not commit.has_line_ended:
            self.echoed_text = (self.echoed_text + commit.text)[-MAX_CONTEXT_LENGTH:]
            if commit.update:
                commit.update.learn()
        return True


def _remove_whitespace(text: str) -> str:
    return "".join(text.split())
