"""Fuzzing targets for each kind of model file that a kernel reads, and for the training kernels.

A target is a context manager that takes a working directory and yields `run_case(rng)`. A case
corrupts a model file but keeps its checksum valid. The model may then score wrongly or be rejected,
but must not crash the process.
"""

from contextlib import contextmanager, suppress
from copy import copy
from itertools import islice
from pathlib import Path

import numpy as np
from fuzzing.mutations import isolate_sections, write_corrupted_model
from support.interpolated_samples import INTERPOLATED_MODELS, train_sections
from support.network_samples import NETWORK_CLASSES, VOCABULARY, make_random_network
from support.tagger_samples import generate_entity_sentences

from ime import Engine, ImeError
from ime.decoder import Converter, Models
from ime.decoder.english import open_english_model
from ime.decoder.names import open_name_model
from ime.files import bert as bert_file
from ime.files import rnnlm as rnnlm_file
from ime.files.bundled import get_bundled_path
from ime.files.model_file import read_model, write_model
from ime.files.model_registry import load_reranker
from ime.files.ngram import open_ngram
from ime.models.corpus import Corpus
from ime.models.embeddings.corpus import read_embedding_corpus
from ime.models.embeddings.glove import train_glove
from ime.models.embeddings.hmm_lda import train_hmm_lda
from ime.models.embeddings.storage import load_vectors
from ime.models.embeddings.word2vec import train_word2vec
from ime.models.language_model import open_language_model
from ime.models.neural.bert.base import MAX_POSITIONS, BertWeights
from ime.models.neural.bert.export import export_bert
from ime.models.neural.words.storage import save_network
from ime.models.ngram.counting import count_ngrams
from ime.models.ngram.files import load_model, save_model
from ime.models.ngram.kneser_ney import modified_kneser_ney
from ime.models.quantisation import pack_gemm_matrix, pack_int4_table, pack_int8_table
from ime.models.taggers.conll import ConllColumns, Sentence
from ime.models.taggers.datasets import build_pinyin_dataset, build_word_dataset
from ime.models.taggers.hmm import train_hmm
from ime.models.taggers.inference import convert_pinyin_line
from ime.models.taggers.senna import SennaNetwork
from ime.models.taggers.storage import open_tagger, save_tagger
from ime.models.taggers.tagger import Tagger
from ime.pinyin.lexicon import iter_lexicon_entries, write_lexicon
from ime.pinyin.syllable_trie import build_syllable_trie
from ime.profile import Profile
from ime.rerank.bert_input import SPECIAL_TOKENS, build_bert_input
from ime.rerank.ranking_model import RankingModel, RankingPass
from ime.training.loop import TrainingLoop
from ime_ext.nn.quantized_model import SUPPORTED_INSTRUCTION_SETS
from ime_ext.nn.transformer import BertRunner, QuantizedBert

DIARY = (Path(__file__).parents[2] / "demo" / "diary.txt").read_text(encoding="utf-8")
LINES = [f"{' '.join(line[:9])} 今天 是 我 的 第一 天" for line in DIARY.splitlines()]
KEYS = "jintianshiwodedytianiPad"


def train_small_ngram(order=3):
    text = "".join(f"{line}\n" for line in LINES[:6])
    return modified_kneser_ney(count_ngrams(Corpus.from_segmented([text]), order))


def make_corruption_case(source_paths, directory, use_model):
    """Return a case that corrupts a copy of one of `source_paths` and calls `use_model(path)`."""
    corrupt_path = directory / "corrupt.bin"
    for path in source_paths:  # intact files must work, or every case could fail for another reason
        use_model(path)

    def run_case(rng):
        write_corrupted_model(rng, rng.choice(source_paths), corrupt_path)
        with isolate_sections(corrupt_path), suppress(ImeError), np.errstate(all="ignore"):
            use_model(corrupt_path)

    return run_case


def make_decoding_check(directory):
    """Return a function that converts `KEYS` and predicts words with the given `Models`."""
    syllable_trie = build_syllable_trie()

    def decode_with(models):
        profile = Profile(directory / "profile", models, incognito=True)
        converter = Converter(models, syllable_trie, profile.create_learner())
        converter.set_context(DIARY[:20])
        for key_count in (1, 7, len(KEYS)):
            list(islice(converter.generate_candidates(KEYS[:key_count]), 40))
        converter.predict_next_words(5)
        profile.close()

    return decode_with


def make_reranking_check(directory):
    """Return a function that converts `KEYS` with the model at the given path as the reranker."""
    decode_with, base_models = make_decoding_check(directory), Models(reranker="none")

    def rerank_with(path):
        models = copy(base_models)
        models.ranking = RankingModel(
            RankingPass(models.ranking.weights, [load_reranker(path, models.ngram)])
        )
        decode_with(models)

    return rerank_with


@contextmanager
def fuzz_ngram(directory):
    exact_path, quantised_path = directory / "exact.bin", directory / "quantised.bin"
    save_model(train_small_ngram(), exact_path)
    save_model(train_small_ngram(5), quantised_path, bits=4)
    residuals = {"boosts": bytes(range(256)) * 4, "boost_shape": np.array([8, 3, 9], "<u4")}
    write_model(quantised_path, "ngram", 1, {**open_ngram(quantised_path).sections, **residuals})
    decode_with = make_decoding_check(directory)

    def use_model(path):
        models = Models(path, "none")
        decode_with(models)
        models.ngram.score_lines(LINES)  # in the trie
        models.ngram.hash_ngrams()
        models.ngram.score_lines(LINES)  # in the hash index
        save_model(load_model(path), directory / "out.arpa")

    yield make_corruption_case([exact_path, quantised_path], directory, use_model)


@contextmanager
def fuzz_lexicon(directory):
    sampled_entries = islice(iter_lexicon_entries(Models(reranker="none").lexicon), 0, None, 400)
    matching_entries = [
        (word.text, word.reading, 0, -5)
        for candidate in Engine().convert(KEYS, limit=60)
        for word in candidate.words
    ]
    write_lexicon(directory / "words.bin", [*sampled_entries, *matching_entries])
    decode_with = make_decoding_check(directory)

    def use_model(path):
        decode_with(models := Models(None, "none", path))
        list(iter_lexicon_entries(models.lexicon))

    yield make_corruption_case([directory / "words.bin"], directory, use_model)


def make_decoder_model_target(name, open_model):
    """Return a target for the bundled `name`.bin, which is the attribute `name` of `Models`."""

    @contextmanager
    def fuzz_decoder_model(directory):
        decode_with, base_models = make_decoding_check(directory), Models(reranker="none")

        def use_model(path):
            models = copy(base_models)
            setattr(models, name, open_model(path))
            decode_with(models)

        yield make_corruption_case([get_bundled_path(f"{name}.bin")], directory, use_model)

    return fuzz_decoder_model


def make_reranker_target(source_path, load_otherwise=lambda path: None):
    """Return a target for one reranker file. `load_otherwise` is a second reader to exercise."""

    @contextmanager
    def fuzz_reranker(directory):
        rerank_with = make_reranking_check(directory)

        def use_model(path):
            rerank_with(path)
            load_otherwise(path)

        yield make_corruption_case([source_path], directory, use_model)

    return fuzz_reranker


def make_language_model_case(directory):
    """Return a case that uses a file of `directory` as a reranker and as a `LanguageModel`."""
    rerank_with = make_reranking_check(directory)

    def use_model(path):
        rerank_with(path)
        model = open_language_model(path)
        words = model.ids(LINES[0].split())
        assert len(model.scores(model.read(words), [words, [model.end_id]])) == len(words) + 1
        assert len(model.distribution(model.read([]))) == len(model.vocabulary)

    return make_corruption_case(sorted(directory.iterdir()), directory, use_model)


@contextmanager
def fuzz_interpolated_models(directory):
    documents = ["\n".join(LINES[start : start + 4]) for start in range(len(LINES) - 4)]
    for kind, model_class in INTERPOLATED_MODELS.items():
        model_class.save(train_sections(kind, documents, 3), directory / kind)
    yield make_language_model_case(directory)


@contextmanager
def fuzz_word_networks(directory):
    words = [*dict.fromkeys([*VOCABULARY[:2], *LINES[0].split(), *VOCABULARY])][: len(VOCABULARY)]
    for network_class in NETWORK_CLASSES:
        save_network(directory / network_class.name, make_random_network(network_class), words)
    yield make_language_model_case(directory)


def make_random_senna_network(dataset):
    dimension, window, hidden_size = 3, 3, 5
    templates, rng = dataset.network_templates, np.random.default_rng(0)
    keys = [np.unique(dataset.sequences.hash_template(template)) for template in templates]
    shapes = {f"table{i}": (len(table_keys) + 1, dimension) for i, table_keys in enumerate(keys)}
    shapes |= {
        "first": (window * dimension * len(keys), hidden_size),
        "first_bias": (hidden_size,),
        "distances": (5, hidden_size),
        "second": (hidden_size, hidden_size),
        "second_bias": (hidden_size,),
        "output": (len(dataset.labels.counts), hidden_size),
    }
    weights = {name: rng.standard_normal(shape, np.float32) for name, shape in shapes.items()}
    return SennaNetwork(templates, keys, window, weights)


@contextmanager
def fuzz_taggers(directory):
    sentences = [Sentence(*zip(*rows, strict=True)) for rows in generate_entity_sentences(20, 0)]
    vectors = load_vectors(get_bundled_path("vectors.bin"))
    datasets = {
        "words": build_word_dataset(sentences, ConllColumns(), [vectors], True),
        "pinyin": build_pinyin_dataset(Corpus.from_segmented(LINES), get_bundled_path("words.bin")),
    }
    for name, dataset in datasets.items():
        table = train_hmm(dataset.sequences, dataset.labels)
        for kind, network in ("memm", None), ("senna-sentence", make_random_senna_network(dataset)):
            tagger = Tagger(kind, dataset.labels, table, dataset.word_encoder, network)
            save_tagger(tagger, directory / f"{name}-{kind}")
    rerank_with = make_reranking_check(directory)

    def use_model(path):
        if (tagger := open_tagger(path)).word_encoder:
            assert len(tagger.tag(sentences)) == len(sentences)
        else:
            convert_pinyin_line(tagger, "jintian shi wo de, diyitian")
            rerank_with(path)

    yield make_corruption_case(sorted(directory.iterdir()), directory, use_model)


def make_random_lstm(half_bytes):
    """Return the sections of an `rnnlm` model. With `half_bytes`, n-gram embeddings are int4."""
    dimension, hidden_size, rng = 64, 64, np.random.default_rng(0)
    characters = sorted({*DIARY[:60], *"".join(LINES[0].split()), "\ufffd"})
    character_count = len(characters)

    def draw_weights(*shape):
        return rng.standard_normal(shape, np.float32)

    unigram_keys = np.arange(1, character_count + 1, dtype=np.uint64)
    bigram_keys = (unigram_keys[:, None] << np.uint64(16) | unigram_keys).ravel()
    pack_ngrams = pack_int4_table if half_bytes else pack_int8_table
    return {
        "shape": np.array([dimension, dimension, hidden_size, dimension], np.uint32),
        "characters": np.array([*map(ord, characters)], np.uint32),
        "ngram_keys": bigram_keys,
        **({"ngram_bits": np.array([4], np.uint32)} if half_bytes else {}),
        **pack_ngrams("ngrams", draw_weights(len(bigram_keys), dimension)),
        **pack_int8_table("inputs", draw_weights(character_count, dimension)),
        **pack_int8_table("outputs", draw_weights(character_count, dimension)),
        **pack_int8_table("word_ends", draw_weights(character_count, 16)),
        **pack_gemm_matrix("from_input", draw_weights(4 * hidden_size + dimension, 2 * dimension)),
        **pack_gemm_matrix("recurrent", draw_weights(4 * hidden_size, hidden_size)),
        **pack_gemm_matrix("projection", draw_weights(dimension, hidden_size)),
        "gate_bias": draw_weights(4 * hidden_size),
        "output_bias": draw_weights(character_count),
        "word_end_bias": draw_weights(character_count),
    }


@contextmanager
def fuzz_lstm(directory):
    for name, half_bytes in ("int8", False), ("int4", True):
        sections = make_random_lstm(half_bytes)
        write_model(directory / name, rnnlm_file.KIND, rnnlm_file.VERSION, sections)
    yield make_language_model_case(directory)


def make_random_bert(characters):
    """Return the weights of a BERT with one layer and four heads, whose tokens are `characters`."""
    dimension, inner_size = 64, 128
    matrices = {
        "0.attend": (3 * dimension, dimension),
        "0.mix": (dimension, dimension),
        "0.up": (inner_size, dimension),
        "0.down": (dimension, inner_size),
        "head": (dimension, dimension),
        "outputs": (len(characters), dimension),
    }
    shapes = matrices | {f"{name}.bias": rows for name, (rows, _) in matrices.items()}
    shapes |= {"inputs": (len(characters), dimension), "positions": (MAX_POSITIONS, dimension)}
    for name in ("inputs", "0.mix", "0.down", "head"):
        shapes |= {f"{name}.gain": dimension, f"{name}.shift": dimension}
    rng = np.random.default_rng(0)
    weights = {name: rng.standard_normal(shape, np.float32) for name, shape in shapes.items()}
    return BertWeights(np.array(sorted(map(ord, characters)), np.uint32), 1, 4, weights)


@contextmanager
def fuzz_bert(directory):
    export_bert(make_random_bert({*DIARY[:30], *SPECIAL_TOKENS, "\ufffd"}), directory / "bert.bin")
    tokens, span_texts, span_start = build_bert_input(DIARY[:30], ["今天是我的", "今天𠀀窝的"], 0.5)
    span = span_texts[1]

    def use_model(path):
        bert_file.open_bert(path)
        sections = read_model(path, bert_file.KIND, bert_file.VERSION, dict)
        for instruction_set in SUPPORTED_INSTRUCTION_SETS:
            runner = BertRunner(QuantizedBert(sections, instruction_set))
            runner.encode(tokens, span_start, len(span))
            runner.score_character(span[-1], len(span) - 1)

    yield make_corruption_case([directory / "bert.bin"], directory, use_model)


@contextmanager
def fuzz_vector_trainers(directory):
    """Trains on tiny random corpora with extreme settings. It reads no file."""

    def run_case(rng):
        tokens = [*"abcdefg"[: rng.randint(1, 7)], "\n", "\n\n"]
        text = " ".join(rng.choices(tokens, k=rng.choice([3, 10, 200])))
        sizes = {"dimension": rng.choice([1, 16, 17]), "window": rng.choice([1, 3, 100])}
        schedule = {"epochs": 2, "seed": rng.getrandbits(64)}
        with suppress(ImeError):
            corpus = read_embedding_corpus([[text]], None, rng.randint(1, 3), rng.randint(2, 9))
            word2vec_options = {
                "cbow": rng.random() < 0.5,
                "objective": rng.choice(["negative-sampling", "nce", "hierarchical-softmax"]),
                "negative": rng.choice([1, 5, 100]),
                "sample": rng.choice([0, 0.01]),
            }
            hmm_lda_options = {"topic_count": rng.randint(1, 9), "class_count": rng.randint(1, 9)}
            for vectors in (
                train_word2vec(corpus, TrainingLoop(), **word2vec_options, **sizes, **schedule),
                train_hmm_lda(corpus, TrainingLoop(), **hmm_lda_options, **schedule),
                train_glove(corpus, TrainingLoop(), x_max=10, shrinkage=1, **sizes, **schedule),
            ):
                assert np.isfinite(vectors.matrix).all()

    yield run_case


MODEL_TARGETS = {
    "phrases": make_reranker_target(get_bundled_path("phrases.bin")),
    "vectors": make_reranker_target(get_bundled_path("vectors.bin"), load_vectors),
    "english": make_decoder_model_target("english", open_english_model),
    "names": make_decoder_model_target("names", open_name_model),
    "ngram": fuzz_ngram,
    "lexicon": fuzz_lexicon,
    "rnnlm": fuzz_lstm,
    "interpolated": fuzz_interpolated_models,
    "word_networks": fuzz_word_networks,
    "taggers": fuzz_taggers,
    "bert": fuzz_bert,
    "vector_trainers": fuzz_vector_trainers,
}
