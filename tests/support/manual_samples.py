"""Writes the small input files that the manual's examples refer to."""

import lzma
import shutil

from support.manual_pages import ROOT
from support.sogou_samples import build_scel_dictionary

from ime.files.bundled import get_bundled_path
from ime.files.ngram import open_ngram
from ime_ext.ngram.segmenter import segment_text

_RAW_TEXT_NAMES = "notes corpus text train test held-out sample notes/first notes/second"


def write_sample_files(home):
    lines = (ROOT / "demo" / "diary.txt").read_text(encoding="utf-8").splitlines()
    raw_text = "\n\n".join("\n".join(lines[start:] + lines[:start]) for start in range(6)) + "\n"
    model = open_ngram(get_bundled_path("trigram.bin"))
    files = {
        **{f"{name}.txt": raw_text for name in _RAW_TEXT_NAMES.split()},
        "words.txt": "".join(" ".join(segment_text(model, line)) + "\n" for line in lines) * 6,
        "README.md": f"# 日记\n\n{lines[0]}\n",
        "pinyin.txt": "nihao\nzaijian\n",
        "rows.tsv": "数学\tgongshi\t公式\n球队的\tgongshi\t攻势\n\tnihao\t你好\n" * 4,
        "luna_pinyin.userdb.txt": "zhang yun feng \t章蕴枫\tc=9 d=1 t=2\n",
    }
    for name, text in files.items():
        (home / name).parent.mkdir(exist_ok=True)
        (home / name).write_text(text, encoding="utf-8")
    (home / "corpus.txt.xz").write_bytes(lzma.compress(raw_text.encode()))
    (home / "names.scel").write_bytes(build_scel_dictionary(["xi", "wan"], [("郗婉", [0, 1])]))
    for directory in ("lexicon", "demo"):  # copies, since an example may write there
        shutil.copytree(ROOT / directory, home / directory)
