"""Tab completion in real shells, configured as docs/guide/terminal.md says."""

import re
from pathlib import Path

import pytest
from support.requirements import require_program
from support.terminal import Terminal

TERMINAL_GUIDE = (Path(__file__).parents[2] / "docs/guide/terminal.md").read_text(encoding="utf-8")
SHELLS = {
    "bash": (["--norc"], "PS1='ready> '"),
    "zsh": (["-f"], "PS1='ready> '; autoload compinit; compinit -u"),
    "fish": (["--no-config"], "function fish_prompt; echo 'ready> '; end"),
}
EXPECTED_COMPLETIONS = {
    "ime conv": "ime convert",
    "ime words imp": "ime words import",
    "ime convert --shuangpin xi": "ime convert --shuangpin xiaohe",
    "ime --page": "ime --page-size",
    "ime dia": "ime diary.txt",
    "ime diary.txt --script tr": "ime diary.txt --script traditional",
    "ime train katz dia": "ime train katz diary.txt",
    "ime run --profile @wo": "ime run --profile @work",
}


@pytest.mark.parametrize("shell", SHELLS)
def test_tab_completes_commands_options_values_and_files(tmp_path, shell):
    (tmp_path / "diary.txt").touch()
    flags, prompt = SHELLS[shell]
    (setup_command,) = re.findall(rf"(?m)^\| {shell} \| `(.*?)` \|", TERMINAL_GUIDE)
    with Terminal([require_program(shell), *flags], tmp_path, columns=200) as terminal:
        commands = [prompt, setup_command.replace(r"\|", "|"), "ime words pin a b --profile @work"]
        terminal.type_keys("; ".join(commands) + "\r", until="Pinned b for a\nready>")
        for typed, expected in EXPECTED_COMPLETIONS.items():
            if shell == "bash" and "@" in typed:  # bash completes a host name after @
                continue
            terminal.type_keys(f"\x15{typed}\t", until=f"ready> {expected}")
