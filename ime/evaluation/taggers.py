"""`ime eval` for taggers."""

from collections.abc import Sequence
from pathlib import Path

from ime.errors import ImeError
from ime.evaluation import EvaluationResults, Metrics
from ime.evaluation.accuracy import (
    compute_conversion_metrics,
    compute_engine_metrics,
    create_reranking_engine,
    is_conversion_file,
)
from ime.evaluation.conversion_cases import read_conversion_cases
from ime.evaluation.spans import extract_spans, is_span_scheme
from ime.files.bundled import get_bundled_path
from ime.models.corpus import Corpus, read_blocks
from ime.models.taggers import pinyin
from ime.models.taggers.conll import is_conll_file, read_conll
from ime.models.taggers.inference import convert_pinyin_line
from ime.models.taggers.storage import open_tagger
from ime.models.taggers.tagger import Tagger
from ime.training.segmentation import load_lexicon_segmenter


def evaluate_tagger(
    model_path: Path,
    paths: Sequence[Path],
    encoding: str = "utf-8",
    segmented: bool = False,
    ngram_path: Path | None = None,
) -> EvaluationResults:
    """Evaluate a word tagger on CoNLL-style files, or a pinyin tagger on rows or running text.

    `ngram_path` is the back-off model whose n-best lists a pinyin tagger reranks.
    """
    tagger = open_tagger(model_path)

    def evaluate_file(path: Path) -> Metrics:
        if tagger.word_encoder:
            sentences = read_conll(path, tagger.word_encoder.columns, encoding)
            expected = [sentence.tags for sentence in sentences]
            if {tag for tags in expected for tag in tags}.isdisjoint(tagger.labels.names[1]):
                raise ImeError(
                    f"{path} has none of the model's tags: it must have the training file's columns"
                )
            return compute_tagging_metrics(tagger.tag(sentences), expected)
        if is_conversion_file(path, encoding):
            cases = read_conversion_cases(path, encoding)
            standalone_metrics = compute_conversion_metrics(
                lambda case: convert_pinyin_line(tagger, case.keys), cases
            )
            del standalone_metrics["rows"]
            metrics = compute_engine_metrics(create_reranking_engine(model_path, ngram_path), cases)
            return metrics | {f"alone_{name}": value for name, value in standalone_metrics.items()}
        if is_conll_file(path, encoding):
            raise ImeError(f"{model_path} converts pinyin, and {path} is a CoNLL-style file")
        return _evaluate_on_running_text(tagger, path, encoding, segmented)

    return {str(path): evaluate_file(path) for path in paths}


def compute_tagging_metrics(
    predicted: Sequence[Sequence[str]], expected: Sequence[Sequence[str]]
) -> Metrics:
    """Return the accuracy of per-sentence tags, and exact-match span scores if they mark spans."""
    sentence_pairs = list(zip(predicted, expected, strict=True))
    matches = [[a == b for a, b in zip(*pair, strict=True)] for pair in sentence_pairs]
    token_count = sum(map(len, matches))
    metrics: Metrics = {
        "sentences": len(matches),
        "tokens": token_count,
        "accuracy_percent": 100 * sum(map(sum, matches)) / token_count,
        "sentences_right_percent": 100 * sum(map(all, matches)) / len(matches),
    }
    if is_span_scheme(tag for tags in expected for tag in tags):
        predicted_spans = [*map(extract_spans, predicted)]
        expected_spans = [*map(extract_spans, expected)]
        correct_count = sum(
            len(a & b) for a, b in zip(predicted_spans, expected_spans, strict=True)
        )
        predicted_count = sum(map(len, predicted_spans))
        expected_count = sum(map(len, expected_spans))
        metrics |= {
            "spans": expected_count,
            "span_precision_percent": 100 * correct_count / max(predicted_count, 1),
            "span_recall_percent": 100 * correct_count / expected_count,
            "span_f1_percent": 200 * correct_count / (predicted_count + expected_count),
        }
    return metrics


def _evaluate_on_running_text(
    tagger: Tagger, path: Path, encoding: str, segmented: bool
) -> Metrics:
    """Annotate each clause with syllables as training does, and convert those back to hanzi."""
    lexicon_path, blocks = get_bundled_path("words.bin"), read_blocks(path, encoding)
    corpus = (
        Corpus.from_segmented(blocks)
        if segmented
        else Corpus.from_text(blocks, load_lexicon_segmenter(lexicon_path))
    )
    clauses = pinyin.annotate_corpus(corpus, lexicon_path)
    expected = "".join(map(chr, clauses.code_points.tolist())).split("\0")[1:-1]  # NUL: a boundary
    predicted = tagger.predict_labels(pinyin.encode_groups(clauses.groups))
    return compute_tagging_metrics(predicted, expected)
