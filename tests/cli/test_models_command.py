from support.cli import run_cli

from ime.cli.train import TRAINERS


def test_models_prints_one_line_per_trainer():
    assert [line.split()[0] for line in run_cli("models").splitlines()] == list(TRAINERS)
