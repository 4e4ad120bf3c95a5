"""Writes libpinyin's user dictionary as text: `python libpinyin_exporter.py DIRECTORY OUTPUT`.

libpinyin has no command for this, so the script calls the system's library.
"""

import sys
from ctypes import CDLL, byref, c_bool, c_char_p, c_int, c_void_p
from ctypes.util import find_library
from pathlib import Path

USER_DICTIONARY = 7  # libpinyin's index of the user's phrase library
_DATA_PATTERNS = ("lib*/libpinyin/data", "lib/*/libpinyin/data", "share/libpinyin/data")


def open_context(user_directory: str) -> tuple[CDLL, c_void_p]:
    """Return the library, and its context for the system's data and `user_directory`."""
    library = CDLL(find_library("pinyin") or "libpinyin.so")
    library.pinyin_init.restype = library.pinyin_begin_get_phrases.restype = c_void_p
    library.pinyin_iterator_has_next_phrase.restype = c_bool
    data_directory = next(path for pattern in _DATA_PATTERNS for path in Path("/usr").glob(pattern))
    return library, c_void_p(library.pinyin_init(bytes(data_directory), user_directory.encode()))


def export_phrases(user_directory: str, output_path: Path) -> None:
    library, context = open_context(user_directory)
    iterator = c_void_p(library.pinyin_begin_get_phrases(context, USER_DICTIONARY))
    phrase, pinyin, count = c_char_p(), c_char_p(), c_int()
    with output_path.open("wb") as stream:
        while library.pinyin_iterator_has_next_phrase(iterator):
            library.pinyin_iterator_get_next_phrase(iterator, *map(byref, (phrase, pinyin, count)))
            if phrase.value and pinyin.value:
                stream.write(b"%b\t%b\t%d\n" % (phrase.value, pinyin.value, max(count.value, 1)))


if __name__ == "__main__":
    export_phrases(sys.argv[1], Path(sys.argv[2]))
