"""Compares the speed and quality of word vectors with gensim's, at equal settings.

Both read the same file of segmented text, gensim through `corpus_file`, which is its fastest input.
The same code evaluates the vectors of both.
"""

import time
from pathlib import Path

import click
import numpy as np
from gensim.models import Word2Vec
from leaderboard_split import join_words

from ime.cli.common.results import print_results
from ime.cli.train.vectors import glove
from ime.evaluation import Metrics
from ime.evaluation.vector_datasets import read_vector_dataset
from ime.evaluation.vectors import compute_vector_metrics
from ime.files.bundled import get_bundled_path
from ime.models.corpus import read_blocks, read_documents
from ime.models.embeddings.corpus import read_embedding_corpus
from ime.models.embeddings.glove import train_glove
from ime.models.embeddings.vectors import WordVectors
from ime.models.embeddings.word2vec import train_word2vec
from ime.training.loop import TrainingLoop
from ime.training.segmentation import load_lexicon_segmenter
from ime_ext.core.text import normalise_text
from ime_ext.ngram.segmenter import segment_text
from ime_ext.training.simd import get_simd_kernel_name

SOURCE_PREFIXES = ("wiki", "fiction", "science", "qa--lonnyzhang423")
DATASET_NAMES = ("wordsim-240", "wordsim-297", "ca-translated", "ca8-semantic")
DIMENSION, WINDOW, NEGATIVE, SAMPLE, MIN_COUNT = 100, 5, 5, 1e-4, 5
OBJECTIVES_BY_SUFFIX = {"": "negative-sampling", "-tree": "hierarchical-softmax", "-nce": "nce"}
WORD2VEC_OBJECTIVES = {
    f"{architecture}{suffix}": objective
    for suffix, objective in OBJECTIVES_BY_SUFFIX.items()
    for architecture in ("skip-gram", "cbow")
}
MODEL_NAMES = [*WORD2VEC_OBJECTIVES, "glove"]


def write_corpus(shared_directory: Path, path: Path) -> None:
    """Write the sources as segmented text, without repeated lines."""
    segmenter = load_lexicon_segmenter(get_bundled_path("words.bin"))
    seen_lines, documents = set(), []
    for prefix in SOURCE_PREFIXES:
        for source in sorted(shared_directory.glob(f"corpus/{prefix}*")):
            for document in read_documents(source):
                distinct_lines = dict.fromkeys(document.split("\n"))
                if lines := [line for line in distinct_lines if line not in seen_lines]:
                    seen_lines.update(lines)
                    words = segment_text(segmenter, normalise_text("\n".join(lines)))
                    documents.append(join_words(words))
    path.parent.mkdir(parents=True, exist_ok=True)
    path.write_text("\n\n".join(documents) + "\n", "utf-8")


def train_with_ime(
    name: str, corpus_path: Path, thread_count: int, epochs: int
) -> tuple[WordVectors, float]:
    """Return the vectors and the wall time in seconds, which includes reading the corpus."""
    start = time.perf_counter()
    corpus = read_embedding_corpus([read_blocks(corpus_path)], None, MIN_COUNT, 10**6)
    loop = TrainingLoop(thread_count)
    if name == "glove":
        defaults = {option.name: option.default for option in glove.params}
        options = {key: defaults[key] for key in ("window", "x_max", "shrinkage", "epochs")}
        vectors = train_glove(corpus, loop, dimension=DIMENSION, seed=0, **options)
    else:
        vectors = train_word2vec(
            corpus,
            loop,
            cbow=name.startswith("cbow"),
            objective=WORD2VEC_OBJECTIVES[name],
            dimension=DIMENSION,
            window=WINDOW,
            negative=NEGATIVE,
            sample=SAMPLE,
            epochs=epochs,
            seed=0,
        )
    return vectors, time.perf_counter() - start


def train_with_gensim(
    name: str, corpus_path: Path, thread_count: int, epochs: int
) -> tuple[WordVectors, float]:
    """Return the vectors and the wall time in seconds, which excludes building the vocabulary."""
    is_cbow = name.startswith("cbow")
    is_hierarchical = WORD2VEC_OBJECTIVES[name] == "hierarchical-softmax"
    model = Word2Vec(
        sg=not is_cbow,
        hs=is_hierarchical,
        negative=0 if is_hierarchical else NEGATIVE,
        alpha=0.05 if is_cbow else 0.025,
        vector_size=DIMENSION,
        window=WINDOW,
        sample=SAMPLE,
        min_count=MIN_COUNT,
        workers=thread_count,
    )
    model.build_vocab(corpus_file=str(corpus_path))
    start = time.perf_counter()
    model.train(corpus_file=str(corpus_path), total_words=model.corpus_total_words, epochs=epochs)
    seconds = time.perf_counter() - start
    return WordVectors(model.wv.index_to_key, model.wv.vectors, np.zeros(len(model.wv))), seconds


def score_vectors(vectors: WordVectors, shared_directory: Path) -> Metrics:
    """Return, by dataset, the Spearman correlation or the analogy accuracy."""
    scores = {}
    for name in DATASET_NAMES:
        dataset = read_vector_dataset(shared_directory / f"probes/{name}.txt", None, "utf-8")
        metrics = compute_vector_metrics(vectors, dataset)
        scores[name] = metrics.get("spearman", metrics.get("right_percent"))
    return scores


@click.command(help=__doc__)
@click.argument("names", nargs=-1, type=click.Choice(MODEL_NAMES), metavar="[NAME]...")
@click.option(
    "--shared", type=Path, default=Path("../shared"), help="The directory of corpus/ and probes/."
)
@click.option("--work", type=Path, default=Path("build/vectors"), show_default=True)
@click.option("--threads", type=click.IntRange(1), default=2, show_default=True)
@click.option(
    "--epochs", type=click.IntRange(1), default=5, show_default=True, help="For word2vec only."
)
def main(names: tuple[str, ...], shared: Path, work: Path, threads: int, epochs: int) -> None:
    corpus_path = work / "corpus.txt"
    if not corpus_path.exists():
        write_corpus(shared, corpus_path)
    word_count = sum(len(block.split()) for block in read_blocks(corpus_path))
    click.echo(f"{word_count:,} words, {threads} threads, {get_simd_kernel_name()}")
    for name in names or MODEL_NAMES:
        trainers = {"ime": train_with_ime}
        if name != "glove" and not name.endswith("nce"):  # gensim has neither
            trainers["gensim"] = train_with_gensim
        results = {}
        for tool, train_vectors in trainers.items():
            vectors, seconds = train_vectors(name, corpus_path, threads, epochs)
            metrics: Metrics = {"seconds": seconds}
            if name != "glove":
                metrics["words per second"] = round(epochs * word_count / seconds)
            results[f"{name}, {tool}"] = metrics | score_vectors(vectors, shared)
        print_results(results, as_json=False)


if __name__ == "__main__":
    main()
