"""The Brown classes of the class, decision-tree and maximum-entropy models."""

import numpy as np

from ime.models.interpolated.brown import BYTES_PER_CLASS_PAIR, BrownClustering
from ime.models.interpolated.sections import Sections, check_length, get_array
from ime.models.interpolated.training_context import TrainingContext
from ime.training.arrays import FloatArray, IdArray
from ime_ext.ngram.table import BEGIN, END, UNKNOWN

SINGLETON_WORDS = (BEGIN, END, UNKNOWN)  # the only members of classes 0, 1 and 2


class BrownClasses:
    """By word id: `word_classes` has the class, and `emission_probabilities` P(word | class)."""

    def __init__(self, sections: Sections, vocabulary_size: int) -> None:
        self.word_classes: IdArray = get_array(sections, "classes", np.int32)
        self.emission_probabilities: FloatArray = get_array(sections, "shares", np.float32)
        check_length("classes", self.word_classes, vocabulary_size)
        check_length("shares", self.emission_probabilities, vocabulary_size)
        min_class, max_class = int(self.word_classes.min()), int(self.word_classes.max())
        if min_class < 0 or max_class >= vocabulary_size:
            raise ValueError(
                f"section 'classes': values must be 0 to {vocabulary_size - 1},"
                f" got {min_class} to {max_class}"
            )
        self.class_count = max_class + 1
        self.sections = {"classes": self.word_classes, "shares": self.emission_probabilities}

    @classmethod
    def cluster_words(cls, context: TrainingContext, class_count: int) -> BrownClasses:
        """Cluster the training corpus into up to `class_count` classes, plus the singletons."""
        corpus, vocabulary = context.training_corpus, context.training_corpus.vocabulary
        byte_count = BYTES_PER_CLASS_PAIR * min(class_count, len(vocabulary)) ** 2
        context.report("Clustering the words")
        with context.memory.reserve_temporarily(byte_count, f"{class_count:,} classes"):
            runner = context.create_runner()
            clusters, _ = BrownClustering(corpus, class_count, runner=runner).build_hierarchy()
        clusters[[*map(vocabulary.index, SINGLETON_WORDS)]] = range(-len(SINGLETON_WORDS), 0)
        word_classes = np.unique(clusters, return_inverse=True)[1].astype(np.int32)
        counts = np.maximum(corpus.word_counts, 0.5)  # some words occur only in held-out text
        emissions = (counts / np.bincount(word_classes, counts)[word_classes]).astype(np.float32)
        return cls({"classes": word_classes, "shares": emissions}, len(vocabulary))
