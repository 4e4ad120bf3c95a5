"""The methods of `ime serve` that add, list and forget the user's words."""

from collections.abc import Iterator
from contextlib import contextmanager
from itertools import islice
from typing import TYPE_CHECKING

from ime.engine import Engine
from ime.errors import ImeError
from ime.frontends.jsonrpc import JsonObject

if TYPE_CHECKING:
    from ime.profile.maintenance import ProfileAccess
    from ime.profile.storage.database import ProfileDatabase

MAX_LISTED_WORDS = 10_000
_MAX_QUOTED_LENGTH = 80  # characters of a parameter in an error message


class WordMethods:
    """Changes are saved, and used by every session, when a method returns.

    The modules that they need are imported on first use, to keep the server's start-up short.
    """

    def __init__(self, engine: Engine) -> None:
        self._engine = engine

    def add_word(self, text: str, reading: str = "") -> JsonObject:
        """Add a word. Without `reading`, it gets its most probable one."""
        from ime.profile import maintenance
        from ime.profile.import_export.readings import ReadingResolver
        from ime.profile.import_export.rows import UnusableEntryError
        from ime.profile.records import UserWord

        text = text.strip()
        try:
            reading = ReadingResolver(self._engine.models).resolve_reading(text, reading)
        except UnusableEntryError as error:
            raise ImeError(f"cannot use {text[:_MAX_QUOTED_LENGTH]!r}: {error}") from None
        with self._open_database("create") as database:
            maintenance.add_word(database, UserWord(text, reading, added=True))
        return {"text": text, "reading": reading}

    def list_words(
        self, pattern: str = "", own: bool = False, limit: int = 1000, offset: int = 0
    ) -> list[JsonObject]:
        """List the words whose text or reading contains `pattern`. `own` omits imported ones."""
        from ime.profile.import_export import exporting

        if not 0 <= limit <= MAX_LISTED_WORDS:
            raise ImeError(f"limit cannot be {limit}: the range is 0 to {MAX_LISTED_WORDS}")
        if not 0 <= offset < 1 << 31:
            raise ImeError(f"offset cannot be {offset}: the range is 0 to {(1 << 31) - 1}")
        letters = pattern.lower().replace(" ", "").replace("'", "")
        with self._open_database("read") as database:
            words = (
                {"text": text, "reading": reading, "count": count, "source": source}
                for text, reading, count, source in exporting.read_words(database, not own)
                if pattern in text or letters in reading.lower().replace(" ", "")
            )
            return list(islice(words, offset, offset + limit))

    def forget_word(self, text: str) -> JsonObject:
        """Remove all that the profile stores about `text`, or demote it if it is built in."""
        from ime.pinyin.script import to_simplified
        from ime.profile import maintenance

        if not (text := text.strip()):
            raise ImeError("text cannot be empty: give the word to forget")
        forms = (text, to_simplified(text))  # an added or imported word may be traditional
        with self._open_database("create") as database:
            reports = maintenance.forget_texts(database, self._engine.models, forms)
        found_reports = [report for report in reports if not report.is_unknown]
        messages = (report.format_message() for report in found_reports or reports[:1])
        return {"found": bool(found_reports), "message": "\n".join(messages)}

    @contextmanager
    def _open_database(self, access: ProfileAccess) -> Iterator[ProfileDatabase]:
        """Open the profile with the engine's pending updates saved, and reload it afterwards."""
        from ime.profile import maintenance

        profile = self._engine.profile
        if profile.directory is None:
            raise ImeError("the server has no profile")
        if profile.incognito and access != "read":
            raise ImeError("nothing was changed: incognito is on")
        profile.flush()
        with maintenance.open_database(
            profile.directory, self._engine.notices.post, access
        ) as database:
            yield database
        profile.flush()
