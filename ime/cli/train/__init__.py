"""`ime train NAME`: maps each trainer's name to its command, which is imported on demand."""

import click

from ime.cli.common.lazy_group import LazyGroup

TRAINERS: dict[str, str] = {
    "mle": "ime.cli.train.ngram:mle",
    "add-one": "ime.cli.train.ngram:add_one",
    "add-delta": "ime.cli.train.ngram:add_delta",
    "good-turing": "ime.cli.train.ngram:good_turing",
    "jelinek-mercer": "ime.cli.train.ngram:jelinek_mercer",
    "katz": "ime.cli.train.ngram:katz",
    "absolute-discount": "ime.cli.train.ngram:absolute_discount",
    "kneser-ney": "ime.cli.train.ngram:kneser_ney",
    "interpolated-kneser-ney": "ime.cli.train.ngram:interpolated_kneser_ney",
    "modified-kneser-ney": "ime.cli.train.ngram:modified_kneser_ney",
    "stupid-backoff": "ime.cli.train.ngram:stupid_backoff",
    "class": "ime.cli.train.interpolated:class_model",
    "topic": "ime.cli.train.interpolated:topic_model",
    "cache": "ime.cli.train.interpolated:cache_model",
    "skip": "ime.cli.train.interpolated:skip_model",
    "trigger": "ime.cli.train.interpolated:trigger_model",
    "decision-tree": "ime.cli.train.interpolated:tree_model",
    "maxent": "ime.cli.train.interpolated:maxent_model",
    "nnlm": "ime.cli.train.word_networks:nnlm",
    "hierarchical-nnlm": "ime.cli.train.word_networks:hierarchical_nnlm",
    "factored-rbm": "ime.cli.train.word_networks:factored_rbm",
    "temporal-factored-rbm": "ime.cli.train.word_networks:temporal_factored_rbm",
    "lbl": "ime.cli.train.word_networks:lbl",
    "hlbl": "ime.cli.train.word_networks:hlbl",
    "rnnlm": "ime.cli.train.rnnlm:rnnlm",
    "bert": "ime.cli.train.bert:bert",
    "skip-gram": "ime.cli.train.vectors:skip_gram",
    "cbow": "ime.cli.train.vectors:cbow",
    "glove": "ime.cli.train.vectors:glove",
    "lsa": "ime.cli.train.vectors:lsa",
    "brown": "ime.cli.train.vectors:brown",
    "hmm-lda": "ime.cli.train.vectors:hmm_lda",
    "senna": "ime.cli.train.vectors:senna",
    "huang": "ime.cli.train.vectors:huang",
    "hmm": "ime.cli.train.taggers:hmm",
    "memm": "ime.cli.train.taggers:memm",
    "crf": "ime.cli.train.taggers:crf",
    "senna-window": "ime.cli.train.taggers:senna_window",
    "senna-sentence": "ime.cli.train.taggers:senna_sentence",
}


@click.group(cls=LazyGroup, lazy_commands=TRAINERS)
def train() -> None:
    """Train a model on your own text."""
