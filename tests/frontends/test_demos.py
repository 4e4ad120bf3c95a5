"""Runs the embedding examples in demo/."""

import subprocess
import sys
from pathlib import Path

from support.terminal import Terminal, build_environment

DEMO_DIRECTORY = Path(__file__).parents[2] / "demo"


def run_demo(name, home):
    """Return the lines that the demo prints."""
    command = [sys.executable, DEMO_DIRECTORY / name]
    return subprocess.check_output(
        command, env=build_environment(home), encoding="utf-8"
    ).splitlines()


def test_convert_demo_prints_conversions(tmp_path):
    sentence, formula_candidates, _ = run_demo("convert.py", tmp_path)
    assert sentence == "今天天气真好"
    assert formula_candidates.startswith("数学 ['公式'")


def test_session_demo_prints_committed_text(tmp_path):
    assert run_demo("session.py", tmp_path)[-1] == "你好，世界"


def test_prompt_demo_shows_candidates_when_prompt_is_on_last_row(tmp_path):
    command = ["sh", "-c", 'seq 30; exec "$@"', "sh", sys.executable, DEMO_DIRECTORY / "prompt.py"]
    with Terminal(command, tmp_path, rows=6) as terminal:
        terminal.wait_for("你的名字")
        terminal.type_keys("shijie", until="你的名字： shi jie")
        terminal.wait_for(lambda: "1 世界" in terminal.lines[-1])
        terminal.type_keys(" \r", until="你好，世界！")
        assert terminal.wait_for_exit() == 0
        assert "1 世界" not in terminal.text


def test_ipython_demo_converts_after_toggle(tmp_path):
    with Terminal([sys.executable, DEMO_DIRECTORY / "in_ipython.py"], tmp_path) as terminal:
        terminal.wait_for("In [1]")
        terminal.type_keys("'\0nihao", until="1 你好")
        terminal.type_keys(" \0' * 2\r", until="Out[1]: '你好你好'")
