"""Trains the adapter to rank the correct hypothesis of each mined example first."""

from functools import cached_property
from pathlib import Path
from random import Random

import torch
from torch import Tensor

from ime.errors import ImeError
from ime.models.neural.bert.adapter import write_adapter
from ime.models.neural.bert.base import BertWeights
from ime.models.neural.bert.batches import BertBatch, pack_examples
from ime.models.neural.bert.hard_examples import ExampleMiner, TrainingExample
from ime.models.neural.bert.network import AdaptedBert
from ime.models.neural.character_corpus import CharacterIds
from ime.models.neural.character_dataset import CharacterDataset
from ime.training.torch_device import get_training_device, get_training_dtype

_EXAMPLES_PER_BATCH = 40
_HELD_OUT_BATCH_COUNT = 8
_WINDOW_LENGTH = 96  # characters of text that are searched for one example
_CHARACTERS_PER_EXAMPLE = 20  # an estimate, which defines the length of an epoch
_MAX_ATTEMPTS_PER_EXAMPLE = 200
_BERT_WEIGHT, _DECODER_WEIGHT = 0.35, 0.6  # of the two scores in the ranking that the loss measures


class BertTask:
    """The `TorchTask` of the adapter. The model at `ngram_path` must not have seen the corpus."""

    def __init__(
        self,
        base: BertWeights,
        dataset: CharacterDataset,
        ngram_path: Path,
        learning_rate: float,
        seed: int,
    ) -> None:
        if (held_out_length := len(dataset.held_out_text)) < _WINDOW_LENGTH:
            raise ImeError(
                f"the corpus is too small: it gives {held_out_length} held-out characters, and BERT"
                f" needs {_WINDOW_LENGTH}"
            )
        self._code_points, self._base_fingerprint = base.code_points, base.compute_fingerprint()
        self._dataset, self._miner, self._seed = dataset, ExampleMiner(ngram_path), seed
        self._learning_rate, self.batch_size = learning_rate, _EXAMPLES_PER_BATCH
        characters_per_batch = _EXAMPLES_PER_BATCH * _CHARACTERS_PER_EXAMPLE
        self.steps_per_epoch = max(1, dataset.epoch_length // characters_per_batch)
        torch.manual_seed(seed)
        self.model = AdaptedBert(base, get_training_dtype())

    def create_optimisers(self) -> list[torch.optim.Optimizer]:
        parameters = self.model.parameters()
        return [torch.optim.AdamW(parameters, self._learning_rate, (0.9, 0.99), fused=True)]

    def compute_loss(self, step: int) -> Tensor:
        return self._compute_batch_loss(self._mine_batch(self._dataset.get_epoch_text(0), step))

    def compute_held_out_loss(self) -> float:
        losses = (self._compute_batch_loss(batch).item() for batch in self._held_out_batches)
        return sum(losses) / _HELD_OUT_BATCH_COUNT

    def save(self, path: Path) -> None:
        deltas = {name: delta.numpy(force=True) for name, delta in self.model.deltas.items()}
        write_adapter(path, self._code_points, self._base_fingerprint, deltas)

    def _compute_batch_loss(self, batch: BertBatch) -> Tensor:
        """Return the cross-entropy of a softmax over each example's hypotheses.

        Where hypotheses differ, the input is a weighted sum of their characters' embeddings, so a
        softmax over the whole vocabulary would mostly learn to recover those characters.
        """
        states = self.model.forward(
            batch.ids, batch.mixture_weights, batch.positions, batch.build_attention_mask()
        )
        # Pad to a multiple of 32, because each new shape of a matrix product compiles a kernel.
        span_token_count = len(batch.span_token_indices)
        indices = torch.nn.functional.pad(batch.span_token_indices, (0, -span_token_count % 32))
        logits = self.model.score_characters(states.flatten(0, 1)[indices])
        character_scores = logits[:span_token_count].float().gather(1, batch.span_character_ids)
        bert_scores = torch.zeros_like(batch.decoder_scores).index_add(
            0, batch.span_example_indices, character_scores
        )
        scores = _BERT_WEIGHT * bert_scores + _DECODER_WEIGHT * batch.decoder_scores
        return -scores.log_softmax(1)[:, 0].mean()

    @cached_property
    def _held_out_batches(self) -> list[BertBatch]:
        text = self._dataset.held_out_text
        return [self._mine_batch(text, -1 - index) for index in range(_HELD_OUT_BATCH_COUNT)]

    def _mine_batch(self, text: CharacterIds, batch_seed: int) -> BertBatch:
        rng, corpus = Random(f"{self._seed} {batch_seed}"), self._dataset.corpus
        examples: list[TrainingExample] = []
        attempt_count = _EXAMPLES_PER_BATCH * _MAX_ATTEMPTS_PER_EXAMPLE
        for _ in range(attempt_count):
            start = rng.randrange(len(text) - _WINDOW_LENGTH + 1)
            window = corpus.decode(text[start : start + _WINDOW_LENGTH])
            if example := self._miner.mine_example(window, rng):
                examples.append(example)
                if len(examples) == _EXAMPLES_PER_BATCH:
                    return pack_examples(examples, corpus.encode).to(get_training_device())
        raise ImeError(
            f"the corpus has too few ambiguous clauses: {attempt_count:,} attempts found"
            f" {len(examples)} examples, and a batch needs {_EXAMPLES_PER_BATCH}"
        )
