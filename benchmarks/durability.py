"""Kill processes that share one profile at random, and check that no acknowledged word is lost.

A word is acknowledged once `Profile.flush` has returned after its commit, or if it was committed
at least a second before its process was killed.
"""

import itertools
import multiprocessing
import os
import random
import sqlite3
import tempfile
import time
from contextlib import closing
from pathlib import Path

import click

from ime.decoder import Candidate, DecodedWord, Models
from ime.profile import Profile

COMMIT_INTERVAL_SECONDS = 0.05
ACKNOWLEDGEMENT_DELAY_SECONDS = 1.0
MAX_KILL_INTERVAL_SECONDS = 0.4
FLUSH_PROBABILITY = 0.3  # after each commit, in every second writer


def run_writer(models: Models, directory: Path, writer_id: int) -> None:
    """Commit unique new words until killed, and log each commit, flush and error."""
    log = os.open(directory / f"{writer_id}.log", os.O_WRONLY | os.O_CREAT | os.O_APPEND)

    def write_line(line: str) -> None:
        os.write(log, f"{line}\n".encode())

    profile = Profile(
        directory / "profile", models, notify=lambda text: write_line(f"error {text}")
    )
    learner, rng = profile.create_learner(), random.Random(writer_id)
    for commit_index in itertools.count():
        word = chr(0x20000 + writer_id) + chr(0x21000 + commit_index)
        selections = [
            Candidate(character, 2, "li", (DecodedWord(character, ("li",), (2,), (False,), 0),))
            for character in word
        ]
        learner.learn_commit("", selections, missed=True)
        write_line(f"{word} {time.monotonic()}")
        if writer_id % 2 and rng.random() < FLUSH_PROBABILITY:
            profile.flush()
            write_line("flushed")
        time.sleep(COMMIT_INTERVAL_SECONDS)


def read_acknowledged_words(log_path: Path, kill_time: float) -> dict[str, bool]:
    """Return each acknowledged word of a writer's log, and whether it was flushed."""
    acknowledged: dict[str, bool] = {}
    committed = []
    for line in log_path.read_text(encoding="utf-8").splitlines() if log_path.exists() else ():
        first_field, _, rest = line.partition(" ")
        if first_field == "error":
            raise click.ClickException(rest)
        if first_field == "flushed":
            acknowledged |= dict.fromkeys(committed, True)
            continue
        committed.append(first_field)
        if float(rest) < kill_time - ACKNOWLEDGEMENT_DELAY_SECONDS:
            acknowledged[first_field] = False
    return acknowledged


def kill_writers(
    models: Models, directory: Path, writer_count: int, kill_count: int, rng: random.Random
) -> dict[str, bool]:
    """Keep `writer_count` writers running until `kill_count` were killed. Return their words."""
    context = multiprocessing.get_context("fork")
    running, acknowledged = {}, {}
    for step in range(kill_count + writer_count):
        if step < kill_count:
            arguments = models, directory, step
            running[step] = context.Process(target=run_writer, args=arguments, daemon=True)
            running[step].start()
        if step >= writer_count - 1 and running:
            time.sleep(rng.uniform(0, MAX_KILL_INTERVAL_SECONDS))
            writer_id = rng.choice(sorted(running))
            process, kill_time = running.pop(writer_id), time.monotonic()
            if not process.is_alive():
                raise click.ClickException(f"writer {writer_id} exited before it was killed")
            process.kill()
            process.join()
            acknowledged |= read_acknowledged_words(directory / f"{writer_id}.log", kill_time)
    return acknowledged


@click.command(help=__doc__)
@click.option("--writers", default=8, show_default=True)
@click.option("--kills", default=200, show_default=True)
@click.option("--seed", default=1, show_default=True)
def main(writers: int, kills: int, seed: int) -> None:
    models = Models(reranker="none")
    with tempfile.TemporaryDirectory() as temporary_directory:
        directory = Path(temporary_directory)
        expected = kill_writers(models, directory, writers, kills, random.Random(seed))
        with closing(sqlite3.connect(directory / "profile/profile.sqlite")) as database:
            (integrity,) = database.execute("PRAGMA integrity_check").fetchone()
            query = "SELECT count FROM tallies WHERE name = 'commits'"
            (commit_count,) = database.execute(query).fetchone()
        profile = Profile(directory / "profile", models)
        found = {entry[0] for lexicon in profile.state.lexicons for entry in lexicon}
        profile.close()
    lost = {word: is_flushed for word, is_flushed in expected.items() if word not in found}
    print(f"{writers} writers, {kills} kills: {len(expected)} words acknowledged, {len(lost)} lost")
    if lost:
        print(f"{sum(lost.values())} of those were flushed; a busy machine can delay the others")
    print(f"{len(found)} words from {commit_count} commits are stored; integrity {integrity}")
    if lost or not expected or commit_count != len(found) or integrity != "ok":
        raise SystemExit(1)


if __name__ == "__main__":
    main()
