"""Words and pins with digits, from `ime words` to a session."""

import pytest
from support.cli import run_cli
from support.session_helpers import press_keys

from ime import Engine


@pytest.fixture(scope="module")
def engine(tmp_path_factory):
    directory = tmp_path_factory.mktemp("words")
    profile, word_list = directory / "profile", directory / "words.txt"
    word_list.write_text("Vue3\n", encoding="utf-8")
    commands = [
        ("add", "K8s"),
        ("add", "5G网络"),
        ("pin", "s3", "Amazon S3"),
        ("import", word_list),
    ]
    for command in commands:
        run_cli("words", *map(str, command), "--profile", str(profile))
    with Engine(profile=profile) as engine:
        engine.profile.flush()
        yield engine


@pytest.mark.parametrize(
    ("keys", "expected"),
    [
        ("k8s", "K8s"),
        ("5gwangluo", "G网络"),
        ("wugwangluo", "5G网络"),
        ("s3", "Amazon S3"),
        ("vue3", "Vue3"),
    ],
)
def test_stored_word_is_first_candidate(engine, keys, expected):
    assert press_keys(engine.session(), keys).candidates[0].text == expected
