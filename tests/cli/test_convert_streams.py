"""The input and output of `ime convert`."""

import json
import subprocess

import pytest
from support.cli import IME_COMMAND, run_cli_process

pytestmark = pytest.mark.usefixtures("isolated_home")


def convert_bytes(data, *options):
    return run_cli_process("convert", *options, input=data, encoding=None).stdout.decode()


def test_convert_prints_one_line_per_input_line():
    assert (
        convert_bytes("\ufeffnihao\r\n\r\nzaijian\x1b!\n3\t4".encode()) == "你好\n\n再见 ！\n3 4\n"
    )


def test_convert_keeps_order_of_batch():
    text = "\n".join(f"di {number} hang" for number in range(300))
    output = convert_bytes(text.encode("utf-16"), "--encoding", "utf-16")
    assert [line.split()[1] for line in output.splitlines()] == [*map(str, range(300))]


def test_convert_separates_candidates_with_tabs():
    assert run_cli_process("convert", "-n", "3", "shi", "ni").stdout.count("\t") == 4


def test_convert_prints_json():
    output = run_cli_process("convert", "--json", "--context", "数学", "gongshi").stdout
    assert json.loads(output) == [{"text": "公式", "consumed": 7, "pinyin": "gong'shi"}]


def test_convert_prints_line_before_input_ends():
    pipes = {"stdin": subprocess.PIPE, "stdout": subprocess.PIPE, "encoding": "utf-8"}
    with subprocess.Popen([*IME_COMMAND, "convert"], **pipes) as process:
        print("nihao", file=process.stdin, flush=True)
        assert process.stdout.readline() == "你好\n"


def test_convert_reports_invalid_utf8_input():
    process = run_cli_process("convert", input="你好".encode("gbk"), encoding=None, check=False)
    assert process.returncode == 1
    assert process.stderr.startswith(b"ime: standard input")
