"""`ime settings`, and the options that override the settings file."""

from pathlib import Path

import pytest
from support.cli import run_cli, run_cli_process

from ime import Config

pytestmark = pytest.mark.usefixtures("isolated_home")


@pytest.fixture
def traditional_settings_file(isolated_home):
    path = Path(run_cli("settings", "--path").strip())
    path.parent.mkdir(parents=True)
    path.write_text('script = "traditional"')


def test_settings_output_loads_as_same_config(tmp_path):
    options = ["--fuzzy", "z/zh,l/n", "--no-emoji", "--page-size", "7", "--bind", "next_page=."]
    output = run_cli("settings", *options, "--phrase", "dz=北京")
    (tmp_path / "printed.toml").write_text(output, "utf-8")
    assert Config.load(tmp_path / "printed.toml") == Config(
        fuzzy=("z/zh", "l/n"),
        emoji=False,
        page_size=7,
        keys={"next_page": "."},
        phrases={"dz": "北京"},
    )


def test_default_settings_file_is_used(traditional_settings_file):
    assert run_cli_process("convert", "xuexi").stdout == "學習\n"


def test_option_overrides_settings_file(traditional_settings_file):
    assert run_cli_process("convert", "--script", "simplified", "xuexi").stdout == "学习\n"


@pytest.mark.parametrize(
    ("options", "message"),
    [(["--config", "absent.toml"], "absent.toml"), (["--bind", "pick"], "ACTION=KEY")],
)
def test_invalid_option_value_gives_one_line_error(options, message):
    process = run_cli_process("convert", *options, check=False)
    assert (process.returncode, process.stderr.count("\n")) == (1, 1)
    assert message in process.stderr
