"""Writes the two .xz files in this directory. Run it with a release of ime that uses schema 1.

backup.sqlite.xz is a backup of the profile from before two texts were forgotten.
"""

import lzma
import subprocess
import sys
import tempfile
from pathlib import Path

from ime import Engine

COMMITS = [
    ("lixiaoyi", ["李", "晓", "燚"]),
    ("qinxiulu", ["覃", "岫", "芦"]),
    ("gongshi", ["攻势"]),
    ("gongshi", ["攻势"]),
    ("jintiantianqihenhao", ["今天天气很好"]),
    ("woshanggeyuebeiquezhenweiyiyuzheng", ["我上个月被确诊为抑郁症"]),
]


def write_profile(directory):
    def run_command(*arguments):
        subprocess.run(
            [sys.executable, "-m", "ime", *arguments, "--profile", directory], check=True
        )

    with Engine(profile=directory) as engine:
        for keys, selections in COMMITS:
            session = engine.session()
            for key in keys:
                session.press(key)
            for text in selections:
                session.select([each.text for each in session.candidates(limit=1000)].index(text))
    (directory / "list.txt").write_text("章蕴枫\n", encoding="utf-8")
    run_command("words", "import", directory / "list.txt")
    run_command("words", "add", "郗婉", "xi", "wan")
    run_command("words", "pin", "yx", "me@example.com")
    run_command("profile", "backup", directory / "backup.sqlite")
    run_command("words", "forget", "覃岫芦", "我上个月被确诊为抑郁症")


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as temporary_directory:
        write_profile(Path(temporary_directory))
        for name in ("profile.sqlite", "backup.sqlite"):
            data = Path(temporary_directory, name).read_bytes()
            Path(__file__).with_name(f"{name}.xz").write_bytes(lzma.compress(data))
