"""Imports, migration, synchronisation and the other commands that work on a profile."""

import time
from collections.abc import Iterator
from functools import cache, partial
from itertools import islice
from pathlib import Path

import profiles
from support import export_samples
from support.sogou_samples import build_scel_dictionary

from ime import Config, Engine
from ime.pinyin.syllables import SYLLABLES
from scaling_cases.base import (
    SECONDS,
    BenchmarkInputs,
    ScalingCase,
    measure_command,
    run_commands,
    write_input,
)

SMALL_WORD_COUNT, LARGE_WORD_COUNT = 10, 5000
LARGE_PIN_COUNT = 500  # ten times this is within a profile's limit


@cache
def generate_words(count: int) -> list[tuple[str, list[str]]]:
    """Return the text and the syllables of `count` synthetic words."""
    runs = islice(profiles.generate_random_words(2, 5), count)
    return [("".join(w.text for w in run), [w.reading[0] for w in run]) for run in runs]


def build_word_list(row_format: str, separator: str, count: int, header: str = "") -> str:
    """`row_format` takes a word's text and its syllables, joined by `separator`."""
    words = generate_words(count)
    return header + "\n".join(row_format.format(text, separator.join(each)) for text, each in words)


build_rime_dictionary = partial(build_word_list, "{}\t{}\t9", " ", header="---\nname: a\n...\n")
build_rime_user_words = partial(build_word_list, "{1} \t{0}\tc=3 ", " ")


def build_sogou_dictionary(count: int) -> bytes:
    syllable_ids = {syllable: index for index, syllable in enumerate(SYLLABLES)}
    groups = [
        (text, [syllable_ids[syllable] for syllable in reading])
        for text, reading in generate_words(count)
    ]
    return build_scel_dictionary(SYLLABLES, groups)


def build_microsoft_words(count: int) -> bytes:
    return export_samples.build_microsoft_words([text for text, _ in generate_words(count)])


def build_text_replacements(count: int) -> bytes:
    phrases = {"".join(reading): text for text, reading in generate_words(count)}
    return export_samples.build_text_replacements(phrases)


def measure_migration(size: int, home: Path) -> float:
    snapshot_path = home / ".config/ibus/rime/sync/machine/luna_pinyin.userdb.txt"
    snapshot_path.parent.mkdir(parents=True)
    snapshot_path.write_text(build_rime_user_words(size), encoding="utf-8")
    write_input(home, "")
    return run_commands("migrate", home)


def measure_sync(size: int, home: Path) -> float:
    """Return the seconds for one machine to publish `size` words and for another to merge them."""
    write_input(home, build_rime_dictionary(size))
    run_commands("words import input --profile first/profile", home)
    (home / "shared").mkdir()
    config, start_time = Config(sync_directory=str(home / "shared")), time.perf_counter()
    for machine in ("first", "second"):
        Engine(profile=home / machine / "profile", config=config).close()
    seconds = time.perf_counter() - start_time
    run_commands("words export export.txt --profile second/profile", home)  # fails if it is empty
    return seconds


def list_profile_cases(inputs: BenchmarkInputs) -> Iterator[ScalingCase]:
    measure_import = partial(measure_command, "words import input")
    measures = {
        f"`ime words import`, {name}": partial(measure_import, build_input)
        for name, build_input in {
            "Rime": build_rime_dictionary,
            "Rime's user words": build_rime_user_words,
            "no readings": partial(build_word_list, "{}", ""),
            "Sogou": build_sogou_dictionary,
            "Baidu": partial(build_word_list, "{}({}) 2", "|"),
            "QQ": partial(build_word_list, "{1} {0} 2", "'"),
            "pyim": partial(build_word_list, "{1} {0}", "-", header=";; -*- coding: utf-8 -*--\n"),
            "Microsoft": build_microsoft_words,
        }.items()
    }
    for name, command_line in {
        "`ime words list`": "words list",
        "`ime words export`": "words export",
        "`ime words forget`": f"words forget {generate_words(SMALL_WORD_COUNT)[0][0]}",
        "`ime profile backup`": "profile backup backup.db",
        "`ime profile merge`": "profile backup backup.db; profile merge backup.db --profile other",
        "`ime doctor`": "doctor",
    }.items():
        command_line = f"words import input; {command_line}"
        measures[name] = partial(measure_command, command_line, build_rime_dictionary)
    measures |= {"`ime migrate`": measure_migration, "`sync_directory`": measure_sync}
    for name, measure in measures.items():
        yield ScalingCase(name, "words", SMALL_WORD_COUNT, LARGE_WORD_COUNT, SECONDS, measure)
    measure = partial(measure_import, build_text_replacements)
    yield ScalingCase("`ime words import`, macOS", "pins", 10, LARGE_PIN_COUNT, SECONDS, measure)
    measure = partial(measure_command, "learn input", inputs.read_markdown)
    yield ScalingCase("`ime learn`", "characters", 1000, 30_000, SECONDS, measure)
