"""Trains the character LSTM by truncated back-propagation through time over parallel streams."""

from pathlib import Path

import numpy as np
import torch
from torch import Tensor, nn

from ime.errors import ImeError
from ime.models.neural.bert.base import MAX_POSITIONS
from ime.models.neural.character_corpus import CharacterIds
from ime.models.neural.character_dataset import MAX_STREAM_COUNT, CharacterDataset
from ime.models.neural.lstm.export import export_lstm
from ime.models.neural.lstm.network import (
    CharacterLstm,
    LstmShape,
    LstmState,
    compute_distillation_loss,
    compute_ngram_keys,
)
from ime.models.neural.lstm.pretrained import PretrainedLstm
from ime.models.neural.lstm.teacher import CausalBert
from ime.models.neural.lstm.word_ends import label_word_ends
from ime.training.arrays import IntArray
from ime.training.muon import Muon
from ime.training.torch_device import compile_for_gpu, get_training_device

_SPAN_LENGTH = 32  # characters that a gradient is propagated back through
_MIN_EPOCH_LENGTH, _MIN_HELD_OUT_LENGTH = 10 * _SPAN_LENGTH, 4  # characters
_NGRAM_DROPOUT = 0.1
_COUNTED_LENGTH = 30_000_000  # characters from which character and n-gram counts are taken
_STATE_RESET_PROBABILITY = 0.04  # for each stream and step; typing also starts from a zero state
_WORD_END_STREAM_COUNT = 64  # streams that get word-end labels, since segmentation costs CPU time
_WORD_END_MARGIN = 4  # characters segmented on each side of a span, so that its words are whole
_WORD_END_LOSS_WEIGHT = 0.5
_LEARNING_RATE = 4e-3
_FINE_TUNING_RATE_FACTOR = 0.5


class _StatefulLstm(nn.Module):
    """The network with each stream's LSTM state, so that checkpoints include the state."""

    memory: Tensor  # (hidden or cell state, 1, stream, unit)

    def __init__(self, network: CharacterLstm, stream_count: int) -> None:
        super().__init__()
        self.network = network
        self.register_buffer("memory", torch.zeros(2, 1, stream_count, network.lstm.hidden_size))


class LstmTask:
    """The `TorchTask` of the LSTM: predict the next character, and whether it ends a word.

    With a `teacher`, the target is the teacher's distribution. A span is then as long as the
    teacher's input, and starts from a zero state, so both models see the same context.
    `pretrained` gives the initial weights. `shape` and the dataset's vocabulary must be its own.
    """

    def __init__(
        self,
        dataset: CharacterDataset,
        shape: LstmShape,
        seed: int,
        teacher: CausalBert | None = None,
        pretrained: PretrainedLstm | None = None,
    ) -> None:
        held_out_length = len(dataset.held_out_text)
        if dataset.epoch_length < _MIN_EPOCH_LENGTH or held_out_length < _MIN_HELD_OUT_LENGTH:
            raise ImeError(
                f"the corpus is too small: it gives {dataset.epoch_length} training and"
                f" {held_out_length} held-out characters, and the LSTM needs {_MIN_EPOCH_LENGTH}"
                f" and {_MIN_HELD_OUT_LENGTH}"
            )
        self._dataset = dataset
        self._teacher = teacher.to(get_training_device()).eval() if teacher else None
        self._compute_distillation_loss = compile_for_gpu(compute_distillation_loss)
        self._span_length = MAX_POSITIONS - 2 if teacher else _SPAN_LENGTH
        self._reset_probability = 1.0 if teacher else _STATE_RESET_PROBABILITY
        stream_count = dataset.count_streams(self._span_length)
        self.batch_size = stream_count * self._span_length
        self.steps_per_epoch = dataset.count_steps_per_epoch(self._span_length)

        sample = torch.from_numpy(dataset.get_epoch_text(0)[:_COUNTED_LENGTH].astype(np.int64))
        counts = torch.bincount(sample, minlength=len(dataset.corpus.code_points)) + 1.0
        torch.manual_seed(seed)
        self.network = CharacterLstm(
            shape,
            pretrained.ngram_keys if pretrained else _select_frequent_ngrams(sample, shape),
            counts / counts.sum(),
            ngram_dropout=0 if teacher else _NGRAM_DROPOUT,
        )
        self._learning_rate = _LEARNING_RATE
        if pretrained:
            pretrained.copy_weights_to(self.network)
            # With the small batches of a small corpus, the full rate would erase the pretraining.
            batch_factor = (stream_count / MAX_STREAM_COUNT) ** 0.5
            self._learning_rate *= _FINE_TUNING_RATE_FACTOR * batch_factor
        self.model = _StatefulLstm(self.network, stream_count)

    def create_optimisers(self) -> list[torch.optim.Optimizer]:
        """Use Muon for the layers' matrices, and Adam variants for the tables and biases."""
        network, rate = self.network, self._learning_rate
        layers = [network.lstm, network.projection, network.shortcut]
        layer_weights = [weights for layer in layers for weights in layer.parameters()]
        tables = [network.characters.weight, network.outputs, network.bias]
        tables += [network.word_ends.weight, network.word_end_bias.weight]
        matrices = [weights for weights in layer_weights if weights.dim() == 2]
        biases = [weights for weights in layer_weights if weights.dim() == 1]
        return [
            Muon(matrices, rate, weight_decay=0.04),
            torch.optim.AdamW(tables + biases, rate, (0.9, 0.99), weight_decay=0.01, fused=True),
            torch.optim.SparseAdam([network.ngrams.weight], 1.5 * rate, (0.5, 0.999), eps=1e-10),
        ]

    def compute_loss(self, step: int) -> Tensor:
        text, starts = self._dataset.locate_batch(step, self._span_length)
        network, ids = self.network, self._gather_ids(text, starts, self._span_length)
        targets = ids[3:]
        with torch.no_grad():  # on a GPU, this overlaps with the segmentation below
            teacher_scores = self._teacher.forward(ids[:-1])[2:] if self._teacher else None
        word_end_labels = self._label_word_ends(text, starts[:_WORD_END_STREAM_COUNT] + 1)
        keeps_state = torch.rand(len(starts), 1, device=ids.device) > self._reset_probability
        state = self.model.memory * keeps_state
        output_vectors, final_state = network.forward(ids[:-1], (state[0], state[1]))
        self.model.memory = torch.stack(final_state).detach().float()
        if teacher_scores is None:
            loss = network.compute_sampled_loss(output_vectors.flatten(0, 1), targets.flatten())
        else:
            student_scores = network.score_characters(output_vectors)
            loss = self._compute_distillation_loss(student_scores, teacher_scores)
        logits = network.compute_word_end_logits(
            output_vectors[:, :_WORD_END_STREAM_COUNT], targets[:, :_WORD_END_STREAM_COUNT]
        )
        word_end_loss = nn.functional.binary_cross_entropy_with_logits(logits, word_end_labels)
        return loss + _WORD_END_LOSS_WEIGHT * word_end_loss

    def compute_held_out_loss(self) -> float:
        """Return the cross-entropy in nats per character, with the full softmax."""
        text = self._dataset.held_out_text
        stream_count = 1 + len(text) // 1000
        length = len(text) // stream_count
        ids = self._gather_ids(text, np.arange(stream_count) * length, length)
        state: LstmState | None = None
        total_loss = 0.0
        for start in range(0, length, _SPAN_LENGTH):
            span = ids[start : start + _SPAN_LENGTH + 3]
            output_vectors, state = self.network(span[:-1], state)
            scores = self.network.score_characters(output_vectors.flatten(0, 1))
            loss = nn.functional.cross_entropy(scores, span[3:].flatten(), reduction="sum")
            total_loss += loss.item()
        return total_loss / (stream_count * length)

    def save(self, path: Path) -> None:
        export_lstm(self.network, self._dataset.corpus.code_points, path)

    def _label_word_ends(self, text: CharacterIds, starts: IntArray) -> Tensor:
        """Return 1 for each character of the spans that ends a word, shaped (time, stream)."""
        margin = _WORD_END_MARGIN
        positions = starts[:, None] + np.arange(-margin, self._span_length + margin)
        ids = text.take(positions, mode="wrap")
        labels = label_word_ends(self._dataset.corpus.decode(ids)).reshape(ids.shape)
        return torch.from_numpy(labels[:, margin:-margin].T).to(self.model.memory.device)

    def _gather_ids(self, text: CharacterIds, starts: IntArray, length: int) -> Tensor:
        """Return a column for each start: 2 preceding characters, `length` inputs, 1 target."""
        ids = text.take(np.arange(-2, length + 1)[:, None] + starts, mode="wrap")
        return torch.from_numpy(ids.astype(np.int64)).to(self.model.memory.device)


def _select_frequent_ngrams(ids: Tensor, shape: LstmShape) -> Tensor:
    """Return the sorted keys of as many frequent bigrams and trigrams as `shape` allows."""
    selected_keys, limits = [], (shape.bigram_count, shape.trigram_count)
    for keys, limit in zip(compute_ngram_keys(ids).numpy().T, limits, strict=True):
        distinct_keys, counts = np.unique(keys, return_counts=True)
        selected_keys.append(distinct_keys[np.argsort(-counts, kind="stable")[:limit]])
    return torch.from_numpy(np.sort(np.concatenate(selected_keys)))
