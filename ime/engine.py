"""The entry point of the embedding API."""

from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from dataclasses import fields, replace
from itertools import islice
from pathlib import Path
from typing import TYPE_CHECKING, Any, NamedTuple, Self

from ime.composition.candidate_generator import CandidateGenerator
from ime.config import Config
from ime.decoder import MAX_KEYS, Candidate, Converter, Models
from ime.errors import ImeError
from ime.notices import NoticeQueue
from ime.pinyin.schemes import build_spelling_rules
from ime.pinyin.syllable_trie import build_syllable_trie
from ime.profile import Profile
from ime_ext.decoder.syllable_graph import SyllableTrie

if TYPE_CHECKING:
    from ime.session import Session

_SPELLING_SETTINGS = ("shuangpin", "fuzzy", "slips", "english")
_ENGINE_SETTINGS = ("reranker", "sync_directory")  # shared by all sessions


class _SpellingScheme(NamedTuple):
    syllable_trie: SyllableTrie
    uses_semicolon_key: bool  # whether the shuangpin layout has a final on the `;` key


class Engine:
    """The models, the settings and one user's profile, shared by any number of threads."""

    def __init__(
        self,
        model: str | Path | None = None,
        profile: str | Path | None = None,
        config: Config | None = None,
        *,
        incognito: bool = False,
        interactive: bool = False,
    ) -> None:
        """Open the models and the profile.

        Args:
            model: the path of a back-off n-gram model to use instead of the bundled trigram.
            profile: the profile directory. With None, no user file is read and nothing is learned.
            config: the settings. None gives the defaults.
            incognito: use the profile without changing it.
            interactive: load slow rescoring models in the background, and convert without them
                until they are ready. A failure to load is then a notice instead of an `ImeError`.
        """
        self.config = config = config or Config()
        self.notices = NoticeQueue()  # background errors; each is shown by one session's next view
        self._spelling_scheme = _build_spelling_scheme(config)
        self.uses_semicolon_key = self._spelling_scheme.uses_semicolon_key
        on_load_error = self.notices.post if interactive else None
        self.models = Models(model, config.reranker, on_load_error=on_load_error)
        self.profile = Profile(
            profile,
            self.models,
            incognito,
            notify=self.notices.post,
            sync_directory=config.sync_directory,
        )
        self._generator_pool: list[CandidateGenerator] = []

    def convert(self, keys: str, context: str = "", limit: int = 10) -> list[Candidate]:
        """Return up to `limit` candidates, best first, for `keys` typed after the text `context`.

        `keys` may be any text of any length; the time is linear in it. Nothing is learned.
        """
        if limit < 0:
            raise ImeError(f"limit cannot be {limit}: give 0 or more")
        with self._borrow_generator() as generator:
            if keys.isascii() and keys.isalpha() and keys.islower() and len(keys) <= MAX_KEYS:
                generator.set_context(context)
                candidates = generator.generate_candidates(keys).candidates
            else:
                from ime.composition.mixed_text import convert_mixed_text

                candidates = convert_mixed_text(generator, keys, context)
            return list(islice(candidates, limit))

    def session(
        self,
        context: str = "",
        *,
        defer_learning: bool = False,
        syntax: str = "",
        settings: Mapping[str, Any] | None = None,
    ) -> Session:
        """Create a session for a buffer that has the text `context` before its cursor.

        With `defer_learning`, a commit is learned only if the host calls `Session.take_lesson`
        and applies the result. `syntax` is as for `Session.set_syntax`. `settings` overrides
        fields of the engine's `Config`, other than `reranker`, for this session only.
        """
        from ime.session import Session

        config = _override_settings(self.config, settings) if settings else self.config
        session = Session(self._create_generator(config), self.notices, context, defer_learning)
        session.set_syntax(syntax)
        return session

    def learn(
        self, candidate: Candidate, context: str = "", missed: bool = False, keys: str = ""
    ) -> None:
        """Learn that the user accepted `candidate`, a result of `convert(keys, context)`.

        `missed` is true if it was not the first candidate.
        """
        from ime.composition.pending_update import PendingUpdate

        with self._borrow_generator() as generator:
            consumed_keys = keys[: candidate.consumed]
            PendingUpdate(generator, context, consumed_keys, [candidate], missed).learn()

    def close(self) -> None:
        """Save the profile's unsaved changes. A failure is posted to `notices`."""
        self.profile.close()

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self.close()

    def _create_generator(self, config: Config) -> CandidateGenerator:
        scheme = self._spelling_scheme
        if any(getattr(config, name) != getattr(self.config, name) for name in _SPELLING_SETTINGS):
            scheme = _build_spelling_scheme(config)
        learner = self.profile.create_learner()
        converter = Converter(self.models, scheme.syllable_trie, learner)
        return CandidateGenerator(converter, learner, config, scheme.uses_semicolon_key)

    @contextmanager
    def _borrow_generator(self) -> Iterator[CandidateGenerator]:
        """Provide a generator that no other thread is using. It is discarded after an exception."""
        try:
            generator = self._generator_pool.pop()
        except IndexError:
            generator = self._create_generator(self.config)
        yield generator
        self._generator_pool.append(generator)


def _build_spelling_scheme(config: Config) -> _SpellingScheme:
    rules = build_spelling_rules(config.shuangpin, config.fuzzy)
    uses_semicolon_key = bool(config.shuangpin) and any(";" in rule.keys for rule in rules)
    syllable_trie = build_syllable_trie(rules, config.slips, config.english)
    return _SpellingScheme(syllable_trie, uses_semicolon_key)


def _override_settings(config: Config, settings: Mapping[str, Any]) -> Config:
    """Return `config` with `settings` applied. Raises `ImeError` for an invalid name or value."""
    names = [setting.name for setting in fields(config) if setting.name not in _ENGINE_SETTINGS]
    for name in settings:
        if name not in names:
            raise ImeError(f"a session has no setting {name!r}: choose from {', '.join(names)}")
    return replace(config, **settings)
