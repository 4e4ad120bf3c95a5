"""The memory-mapped models that conversion needs."""

from collections.abc import Callable
from pathlib import Path

from ime.decoder.context_segmenter import ContextSegmenter
from ime.decoder.english import open_english_model
from ime.decoder.names import open_name_model
from ime.files.bundled import get_bundled_path
from ime.files.ngram import open_ngram
from ime.pinyin.lexicon import open_lexicon
from ime.rerank.ranking_model import load_ranking_model
from ime.rerank.weights import DEFAULT_RERANKER


class Models:
    """The n-gram, English, name and ranking models and the lexicon. Threads may share them.

    `model_path` (a back-off n-gram model) and `lexicon_path` default to the bundled files.
    Another lexicon replaces all the bundled words, so `names` is then None.
    `reranker` is a value of the setting of that name. `all_features` also loads bundled rerankers
    whose features have no weight. With `on_load_error`, a rescoring model loads in a background
    thread, and that function receives the message of a failure.
    """

    def __init__(
        self,
        model_path: str | Path | None = None,
        reranker: str = DEFAULT_RERANKER,
        lexicon_path: str | Path | None = None,
        *,
        all_features: bool = False,
        on_load_error: Callable[[str], object] | None = None,
    ) -> None:
        self.ngram = open_ngram(model_path or get_bundled_path("trigram.bin"))
        self.context_segmenter = ContextSegmenter(self.ngram)
        self.lexicon = open_lexicon(lexicon_path or get_bundled_path("words.bin"))
        self.english = open_english_model(get_bundled_path("english.bin"))
        self.names = None if lexicon_path else open_name_model(get_bundled_path("names.bin"))
        self.ranking = load_ranking_model(reranker, self.ngram, all_features, on_load_error)
