"""A synthetic language that has a pattern for each interpolated model to learn."""

import random

from ime.models.corpus import Corpus
from ime.models.interpolated.cache_model import CacheModel
from ime.models.interpolated.chunked_corpus import ChunkedCorpus, DocumentIndex
from ime.models.interpolated.class_model import ClassModel
from ime.models.interpolated.maxent_model import MaxentModel
from ime.models.interpolated.skip_model import SkipModel
from ime.models.interpolated.topic_model import TopicModel
from ime.models.interpolated.training_context import TrainingContext
from ime.models.interpolated.tree_model import TreeModel
from ime.models.interpolated.trigger_model import TriggerModel
from ime.training.spill import Spool

INTERPOLATED_MODELS = {
    model.kind: model
    for model in (
        ClassModel, TopicModel, CacheModel, SkipModel, TriggerModel, TreeModel, MaxentModel
    )
}  # fmt: skip
_TRAINING_OPTIONS = {"classes": 12, "topics": 3, "pairs": 20, "leaves": 30, "epochs": 1}


def generate_documents(count, seed):
    """Yield segmented documents of lines `NOUN OPEN VERB ADVERB CLOSE NOUN`.

    A document uses six nouns of one topic, and each CLOSE word matches its OPEN word.
    """
    rng = random.Random(seed)
    for _ in range(count):
        topic = rng.randrange(3)
        nouns = [f"noun{topic}-{index}" for index in rng.sample(range(20), 6)]
        lines = []
        for _ in range(12):
            pair, verb, adverb = rng.randrange(4), rng.randrange(40), rng.randrange(40)
            middle = f"verb{verb} adverb{adverb}"
            lines.append(f"{rng.choice(nouns)} open{pair} {middle} close{pair} {rng.choice(nouns)}")
        yield "\n".join(lines)


def make_chunked_corpus(documents):
    index = DocumentIndex()
    corpus = Corpus.from_segmented(index.record_boundaries(["\n\n".join(documents)]))
    return ChunkedCorpus.from_documents(corpus, index)


def convert_to_bytes(sections):
    """Return a copy of `sections` in which every array and spool is a `bytes`."""
    return {
        name: b"".join(data.iter_chunks())
        if isinstance(data, Spool)
        else memoryview(data).tobytes()
        for name, data in sections.items()
    }


def train_sections(kind, documents, order):
    """Train a small model of `kind`, and return its sections as `bytes`."""
    context = TrainingContext(make_chunked_corpus(documents), order)
    return convert_to_bytes(INTERPOLATED_MODELS[kind].train_sections(context, **_TRAINING_OPTIONS))
