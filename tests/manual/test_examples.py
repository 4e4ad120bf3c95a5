"""The examples in the manual run. README.md here has the conventions."""

import json
import re
import shlex
import sys

import pytest
from support.cli import IME_COMMAND, run_cli_process
from support.manual_pages import PAGES, extract_examples
from support.manual_samples import write_sample_files
from support.requirements import require_program
from support.terminal import Terminal, build_environment
from support.waiting import wait_until

TIMEOUT_SECONDS = 300  # for one example
# Commands that build, install or take minutes.
SKIPPED_PREFIXES = ("make", "pip", "pytest", "python benchmarks/", "python tests/fuzzing/")
EDITOR_CUE = "F1 Help"
# The keys to send, once, when the screen shows a text: the editor, a question, or a prompt.
KEYS_BY_CUE = {EDITOR_CUE: "nihao \x04", "[y/N]": "y\r", "\n>\n": "nihao \r"}
STATUS_ROW_PATTERN = re.compile(r"^ (中|EN) .* 中/EN\Z", re.M)  # the last row under `ime run`
EXPECTED_OUTPUT_PATTERN = re.compile(r"(?m)  # ([^\0-\x7f]+)$")  # a comment with no ASCII


@pytest.mark.parametrize("page", PAGES, ids=lambda page: page.stem)
def test_examples_run(page, tmp_path):
    examples = [
        example
        for example in extract_examples(page)
        if example.is_runnable and not example.text.startswith(SKIPPED_PREFIXES)
    ]
    if examples:
        write_sample_files(tmp_path)
    for example in examples:
        if example.language == "file":
            (tmp_path / example.path).write_text(example.text, encoding="utf-8")
        elif example.language in RUNNERS:
            output = RUNNERS[example.language](example.text, tmp_path)
            for expected in EXPECTED_OUTPUT_PATTERN.findall(example.text):
                assert expected in output, example.text


def run_in_terminal(command, home):
    """Return the screen's text once `command` exits with status 0 or shows `ime run`'s row."""
    environment = {"HF_HUB_OFFLINE": 1, "OMP_NUM_THREADS": 1}
    pending_keys = dict(KEYS_BY_CUE)
    with Terminal(command, home, rows=40, columns=120, env=environment) as terminal:

        def describe_state():
            return f"{shlex.join(map(str, command))}\n{terminal.text}"

        def is_wrapper_running():
            return STATUS_ROW_PATTERN.search(terminal.text) and EDITOR_CUE not in terminal.text

        def read_and_answer(seconds):
            if terminal.read(seconds):
                cues = [cue for cue in pending_keys if cue in f"\n{terminal.text}"]
                terminal.send("".join(map(pending_keys.pop, cues)))

        wait_until(
            lambda: terminal.process.poll() is not None or is_wrapper_running(),
            TIMEOUT_SECONDS,
            describe=describe_state,
            pause=read_and_answer,
        )
        if terminal.process.poll() is not None:
            assert terminal.wait_for_exit() == 0, describe_state()
        return terminal.text


def run_shell(line, home):
    if line.startswith("git "):
        require_program("git")
    return run_in_terminal(["bash", "-o", "pipefail", "-c", line], home)


def run_python(script, home):
    return run_in_terminal([sys.executable, "-c", script], home)


def validate_settings(text, home):
    (home / "example.toml").write_text(text, encoding="utf-8")
    return run_in_terminal([*IME_COMMAND, "settings", "--config", "example.toml"], home)


def compile_lua(text, home):
    (home / "example.lua").write_text(text, encoding="utf-8")
    check = "lua vim.cmd(loadfile('example.lua') and 'quit' or 'cquit')"
    return run_in_terminal([require_program("nvim"), "--clean", "--headless", "-c", check], home)


def run_protocol(text, home):
    """Send the → lines to `ime serve`. Each response must have the scalar members of its ← line."""
    requests, expected_responses = (re.findall(f"(?m)^{arrow} (.*)", text) for arrow in "→←")
    output = run_cli_process("serve", input="\n".join(requests), env=build_environment(home)).stdout
    for line, expected in zip(output.splitlines(), expected_responses, strict=True):
        response = json.dumps(json.loads(line), ensure_ascii=False)
        for member in re.findall(r'"\w+": (?:"[^"]*"|\w+)', expected):
            assert member in response
    return output


RUNNERS = {
    "sh": run_shell,
    "python": run_python,
    "toml": validate_settings,
    "lua": compile_lua,
    "protocol": run_protocol,
}
