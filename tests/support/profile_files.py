"""Reads a profile's files directly, without the code under test, and runs scripts on a profile."""

import sqlite3
import subprocess
import sys
from contextlib import closing
from pathlib import Path

from ime_ext.core.hashing import hash_words

_SCRIPT_PRELUDE = """
import os, sys
from pathlib import Path
from ime import Engine, ImeError
from support.cli import invoke_cli, run_cli
from support.typing_helpers import *
from support.waiting import wait_until
directory = Path(sys.argv[1])
"""


def query_profile(path, statement):
    """Run SQL on a database file, or on the database in a profile directory. Return the rows."""
    path = path / "profile.sqlite" if path.is_dir() else path
    with closing(sqlite3.connect(path, timeout=30)) as database, database:
        return database.execute(statement).fetchall()


def read_tables(directory):
    """Return the sorted user data of each table, without revisions and derived data."""
    columns = {
        "grams": "first, second, third, count, followed, seen",
        "words": "text, reading, added",
        "phrases": "keys, text, position",
        "choices": "keys, after, leader, challenger",
        "dictionaries": "*",
        "tombstones": "*",
        "tallies": "*",
    }
    return {
        table: sorted(query_profile(directory, f"SELECT {names} FROM {table}"))
        for table, names in columns.items()
    }


def read_directory_bytes(directory):
    return b"".join(path.read_bytes() for path in directory.iterdir())


def get_stored_hash(text):
    """Return the bytes that SQLite stores for the hash of `text`."""
    return hash_words([text])[0].to_bytes(8, signed=True)


def run_script(directory, script, command_prefix=()):
    """Run Python code in a new process, with `directory` and the test helpers defined.

    Return its standard output.
    """
    command = [*command_prefix, sys.executable, "-c", _SCRIPT_PRELUDE + script, directory]
    return subprocess.check_output(command, cwd=Path(__file__).parents[1], text=True, timeout=120)
