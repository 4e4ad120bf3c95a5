"""Measure start-up time and time per key with large profiles, which are created in DIRECTORY.

"learned" has read 5M characters of the corpus with `ime learn`. "full" is a copy that was typed
into until its counts, words, selections and rows since the snapshot were all near their limits.
"imported" has a million imported words.
"""

import lzma
import random
import re
import shutil
import statistics
import subprocess
import sys
import time
from collections.abc import Iterator
from contextlib import ExitStack, closing
from pathlib import Path

import click

from ime import Engine
from ime.decoder import Candidate, DecodedWord
from ime.evaluation.conversion_cases import read_conversion_cases
from ime.pinyin.lexicon import iter_lexicon_entries
from ime.profile.storage import store
from ime.profile.storage.opening import open_for_writing

PROFILE_NAMES = ["empty", "learned", "full", "imported"]
LEARNED_HANZI = 5_000_000
IMPORTED_WORDS = 1_000_000


def time_command(*arguments: object) -> float:
    """Run `ime` in a new process, and return the elapsed seconds."""
    start = time.perf_counter()
    subprocess.run(
        [sys.executable, "-m", "ime", *map(str, arguments)], check=True, stdout=subprocess.DEVNULL
    )
    return time.perf_counter() - start


def generate_random_words(min_length: int, max_length: int) -> Iterator[list[DecodedWord]]:
    """Yield random sequences of characters forever, with frequent characters more often."""
    entries = [
        entry
        for entry in iter_lexicon_entries(Engine().models.lexicon)
        if len(entry.text) == 1 < len(entry.reading[0])
    ]
    entries.sort(key=lambda entry: -entry.unigram_log_prob - entry.pronunciation_log_prob)
    characters = [
        DecodedWord(each.text, each.reading, (1,), (False,), 0) for each in entries[:5000]
    ]
    rng = random.Random(1)
    while True:
        length = rng.randint(min_length, max_length)
        yield [characters[int(len(characters) * rng.random() ** 2)] for _ in range(length)]


def create_learned_profile(shared: Path, directory: Path) -> None:
    text = ""
    for path in sorted(shared.glob("corpus/[bcfs]*.xz")):
        with lzma.open(path, "rt", encoding="utf-8") as stream:
            text += stream.read(300_000) + "\n"
    hanzi_ends = [match.end() for match in re.finditer("[\u4e00-\u9fff]", text)]
    (directory / "notes.txt").write_text(text[: hanzi_ends[LEARNED_HANZI]], encoding="utf-8")
    seconds = time_command("learn", directory / "notes.txt", "--profile", directory / "learned")
    print(f"learning 5M characters: {seconds:.1f} s")


def create_full_profile(directory: Path) -> None:
    profile = shutil.copytree(directory / "learned", directory / "full")
    with Engine(profile=profile) as engine, closing(open_for_writing(profile)) as database:
        learner, random_words = engine.profile.create_learner(), generate_random_words(2, 3)
        for count_query, target_count, commits_per_flush in (
            ("SELECT count(*) FROM words", store.MAX_LEARNED_WORDS, 1000),
            ("SELECT count(*) FROM grams", store.MAX_NGRAMS - 9000, 500),
            ("SELECT count(*) FROM grams WHERE revision > 0", 500, 10),
        ):
            while database.query_value(count_query) < target_count:
                for _ in range(commits_per_flush):
                    words = next(random_words)
                    selections = [Candidate(word.text, 1, "", (word,)) for word in words]
                    learner.learn_commit("", selections, missed=True)
                    keys = words[0].reading[0] + "x"
                    learner.learn_commit("", selections[:1], missed=True, keys=keys)
                    # Saving deferred counts would write a snapshot, and leave no recent rows.
                    with engine.profile.state.lock:
                        engine.profile.state.withheld_counts.take_deferred()
                engine.profile.flush()


def create_imported_profile(directory: Path) -> None:
    lines: dict[str, str] = {}
    for rank, words in enumerate(generate_random_words(2, 5), 1):
        text = "".join(word.text for word in words)
        reading = " ".join(word.reading[0] for word in words)
        lines[text] = f"{text}\t{reading}\t{IMPORTED_WORDS // rank}\n"
        if len(lines) == IMPORTED_WORDS:
            break
    path = directory / "million.dict.yaml"
    path.write_text("---\nname: million\n...\n" + "".join(lines.values()), encoding="utf-8")
    seconds = time_command("words", "import", path, "--profile", directory / "imported")
    print(f"importing 1M words: {seconds:.1f} s")


def measure_startup_times(directory: Path) -> dict[str, float]:
    """Return the median milliseconds of `ime convert` with each profile."""
    samples: dict[str, list[float]] = {name: [] for name in PROFILE_NAMES}
    for _ in range(15):
        for name, seconds in samples.items():
            seconds.append(time_command("convert", "nihao", "--profile", directory / name))
    return {name: 1000 * statistics.median(seconds) for name, seconds in samples.items()}


def measure_key_times(engines: dict[str, Engine], inputs: list[str]) -> dict[str, float]:
    """Return the mean milliseconds per key. The engines alternate, so load affects all alike."""
    totals = dict.fromkeys(engines, 0.0)
    for index, keys in enumerate(inputs):
        for name in list(engines)[:: 1 if index % 2 else -1]:
            session, start = engines[name].session(), time.thread_time()
            for key in keys:
                session.press(key)
            totals[name] += time.thread_time() - start
    return {name: 1000 * total / sum(map(len, inputs)) for name, total in totals.items()}


def measure_sharing_delay(profile: Path) -> float:
    """Return the longest of ten waits, in seconds, for one engine's pin to reach another."""
    max_delay = 0.0
    with Engine(profile=profile) as writer, Engine(profile=profile) as reader:
        for _ in range(10):
            time.sleep(random.random() / 4)
            text, start = f"号码{time.time_ns()}", time.perf_counter()
            writer.profile.create_learner().pin_candidate("hm", Candidate(text, 2, ""))
            while reader.convert("hm", limit=1)[0].text != text:
                time.sleep(0.01)
            max_delay = max(max_delay, time.perf_counter() - start)
    return max_delay


@click.command(help=__doc__)
@click.argument("directory", type=Path)
@click.option(
    "--shared", type=Path, default=Path("../shared"), help="The parent of corpus/ and eval/."
)
def main(directory: Path, shared: Path) -> None:
    directory.mkdir(exist_ok=True)
    if not (directory / "learned").exists():
        create_learned_profile(shared, directory)
    if not (directory / "full").exists():
        create_full_profile(directory)
    if not (directory / "imported").exists():
        create_imported_profile(directory)
    time_command("words", "pin", "yx", "me@example.com", "--profile", directory / "empty")
    times_by_label = {"start-up": measure_startup_times(directory)}
    with ExitStack() as stack:
        engines = {
            name: stack.enter_context(Engine(profile=directory / name)) for name in PROFILE_NAMES
        }
        for label, pattern, rows_per_file in (
            ("clauses", "clauses/*.tsv", 50),
            ("initials", "initials.tsv", 400),
        ):
            inputs = [
                case.keys
                for path in sorted(shared.glob(f"eval/{pattern}"))
                for case in read_conversion_cases(path)[:rows_per_file]
            ]
            times_by_label[f"key, {label}"] = measure_key_times(engines, inputs)
    for label, times in times_by_label.items():
        cells = (f"{name} {ms:.3f} ms ({ms / times['empty']:.2f})" for name, ms in times.items())
        print(f"{label:14}", *cells, sep="  ")
    delay = measure_sharing_delay(directory / "shared")
    print(f"from one engine to another: at most {delay:.2f} s")


if __name__ == "__main__":
    main()
