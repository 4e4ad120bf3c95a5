"""Networks that learn to score a true window of text above one with a replaced word.

SENNA (Collobert et al. 2011) replaces the middle word. Huang et al. (2012) replace the last word,
and add a score of how well it fits the document. Checkpoints store the modules' attribute names.
"""

from dataclasses import dataclass

import torch
from torch import Tensor, nn

GROUP_SIZE = 16  # consecutive windows that share their replacement words


@dataclass(frozen=True)
class RankingBatch:
    """Segments of the corpus, all of one length that is a multiple of `GROUP_SIZE`.

    Each position of a segment is the target word of one window.
    """

    ids: Tensor  # (segment, position), extended by the context of the first and last windows
    document_ids: Tensor  # for each window; from 0, and never shared between segments
    replacement_ids: Tensor  # (group, replacement)


class WindowScorer(nn.Module):
    """Scores a word in a context with one hidden layer. The context's term is computed once."""

    def __init__(
        self, context_size: int, dimension: int, hidden_size: int, activation: nn.Module
    ) -> None:
        super().__init__()
        self.context = nn.Linear(context_size, hidden_size)
        self.word = nn.Linear(dimension, hidden_size, bias=False)
        self.output = nn.Sequential(activation, nn.Linear(hidden_size, 1, bias=False))
        # The word and its context interact only where the activation is non-linear, so start there.
        nn.init.uniform_(self.context.bias, -1, 1)
        for layer in self.context, self.word:
            nn.init.normal_(layer.weight, std=3 / layer.in_features**0.5)

    def forward(self, contexts: Tensor, targets: Tensor, replacements: Tensor) -> Tensor:
        """Return the target's score minus each replacement's, as (group, window, replacement)."""
        context_terms = self.context(contexts).view(len(replacements), GROUP_SIZE, 1, -1)
        target_scores = self.output(context_terms + self.word(targets).view_as(context_terms))
        replacement_scores = self.output(context_terms + self.word(replacements)[:, None])
        return torch.squeeze(target_scores - replacement_scores, -1)


class SennaRankingNetwork(nn.Module):
    """Scores a word between `window` words on each side. `table` holds the word vectors."""

    max_segment_length = GROUP_SIZE

    def __init__(self, id_count: int, dimension: int, hidden_size: int, window: int) -> None:
        super().__init__()
        self.left_size = self.right_size = window
        self.table = _create_embedding(id_count, dimension)
        self.local = WindowScorer(2 * window * dimension, dimension, hidden_size, nn.Hardtanh())

    def forward(self, batch: RankingBatch) -> Tensor:
        """Return the margins, shaped as those of `WindowScorer`."""
        contexts, targets = _split_windows(self.table(batch.ids), self.left_size, self.right_size)
        margins: Tensor = self.local(contexts, targets, self.table(batch.replacement_ids))
        return margins


class HuangRankingNetwork(nn.Module):
    """Scores a word after `window` words, and against the IDF-weighted mean of its document."""

    max_segment_length = 256  # also the limit on a word's document context
    idf: Tensor  # the inverse document frequency of each id

    def __init__(self, idf: Tensor, dimension: int, hidden_size: int, window: int) -> None:
        super().__init__()
        self.left_size, self.right_size = window, 0
        self.register_buffer("idf", idf)
        self.table = _create_embedding(len(idf), dimension)
        self.local = WindowScorer(window * dimension, dimension, hidden_size, nn.Tanh())
        self.document = WindowScorer(dimension, dimension, hidden_size, nn.Tanh())

    def forward(self, batch: RankingBatch) -> Tensor:
        """Return the margins, shaped as those of `WindowScorer`."""
        contexts, targets = _split_windows(self.table(batch.ids), self.left_size, self.right_size)
        weights = self.idf[batch.ids[:, self.left_size :]].reshape(-1, 1)
        documents = compute_leave_one_out_means(targets, weights, batch.document_ids.flatten())
        replacements = self.table(batch.replacement_ids)
        local_margins: Tensor = self.local(contexts, targets, replacements)
        document_margins: Tensor = self.document(documents, targets, replacements)
        return local_margins + document_margins


def compute_leave_one_out_means(vectors: Tensor, weights: Tensor, document_ids: Tensor) -> Tensor:
    """For each row of `vectors`, return the weighted mean of the other rows of its document.

    A mean that included the target word would reveal it in a short document.
    """
    terms = torch.cat([vectors * weights, weights], 1)  # the numerator's, then the denominator's
    sums = terms.new_zeros(int(document_ids.max()) + 1, terms.shape[1])
    other_sums = sums.index_add(0, document_ids, terms).index_select(0, document_ids) - terms
    return other_sums[:, :-1] / other_sums[:, -1:].clamp(min=1e-2)


def _create_embedding(id_count: int, dimension: int) -> nn.Embedding:
    embedding = nn.Embedding(id_count, dimension, sparse=True)
    nn.init.normal_(embedding.weight, std=0.02)
    return embedding


def _split_windows(vectors: Tensor, left_size: int, right_size: int) -> tuple[Tensor, Tensor]:
    """Return, with one row for each window, its concatenated context vectors and its target's."""
    length = vectors.shape[1] - left_size - right_size
    shifted = [vectors[:, offset : offset + length] for offset in range(left_size + 1 + right_size)]
    targets = shifted.pop(left_size)
    return torch.cat(shifted, -1).flatten(0, 1), targets.flatten(0, 1)
