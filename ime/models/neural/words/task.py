"""Adapts any word network to the PyTorch trainer."""

from collections.abc import Callable
from pathlib import Path

import numpy as np
import torch
from torch import Tensor, nn

from ime.models.neural.words.config import WordNetworkConfig
from ime.models.neural.words.corpus import WordLmCorpus, extract_contexts, shuffle_lines
from ime.models.neural.words.network import WordNetwork
from ime.models.neural.words.objectives import LossFunction
from ime.models.neural.words.storage import save_network
from ime.training.torch_backend import TorchBackend
from ime.training.torch_device import get_training_device

_MAX_BATCH_SIZE = 2048  # words
_MIN_STEPS_PER_EPOCH = 100  # a small corpus gets smaller batches
# An epoch with more steps than this gets the same total weight decay. Otherwise the decay would
# erase what was learned from the start of a large corpus.
_MAX_FULL_DECAY_STEPS = 2000


class _WordNetworkModule(nn.Module):
    """The weights with each stream's latest state, so that checkpoints include the state."""

    summaries: Tensor  # (stream, state size); checkpoints store this name

    def __init__(self, network: WordNetwork, stream_count: int) -> None:
        super().__init__()
        self.weights = nn.ParameterDict(
            {
                name: torch.tensor(array, dtype=torch.float32)
                for name, array in network.weights.items()
            }
        )
        self.register_buffer("summaries", torch.zeros(stream_count, network.state_size))


class WordNetworkTask[N: WordNetwork]:
    """A `TorchTask`. Each epoch shuffles the lines and divides them into parallel streams.

    `initial_network` has numpy weights. `make_loss` receives its trainable PyTorch copy.
    """

    def __init__(
        self,
        initial_network: N,
        make_loss: Callable[[N], LossFunction],
        corpus: WordLmCorpus,
        config: WordNetworkConfig,
    ) -> None:
        self._corpus, self._config = corpus, config
        token_count = len(corpus.training_ids)
        self._span_length = min(config.bptt_length, token_count)
        max_batch_size = min(_MAX_BATCH_SIZE, token_count // _MIN_STEPS_PER_EPOCH)
        self._stream_count = max(1, max_batch_size // self._span_length)
        self.batch_size = self._stream_count * self._span_length
        self.steps_per_epoch = token_count // self.batch_size
        self._epoch, self._epoch_ids = 0, corpus.training_ids

        device = get_training_device()
        self.model = _WordNetworkModule(initial_network, self._stream_count).to(device)
        self._network = initial_network.replace_weights(
            dict(self.model.weights), TorchBackend(device)
        )
        self._loss_function = make_loss(self._network)

    def create_optimisers(self) -> list[torch.optim.Optimizer]:
        parameters, config = list(self.model.parameters()), self._config
        weight_decay = config.weight_decay * min(1, _MAX_FULL_DECAY_STEPS / self.steps_per_epoch)
        matrices = [weights for weights in parameters if weights.dim() > 1]
        biases = [weights for weights in parameters if weights.dim() == 1]
        groups = [
            {"params": matrices, "weight_decay": weight_decay},
            {"params": biases, "weight_decay": 0.0},
        ]
        return [torch.optim.AdamW(groups, config.learning_rate, (0.9, 0.998), fused=True)]

    def compute_loss(self, step: int) -> Tensor:
        epoch, batch_index = divmod(step, self.steps_per_epoch)
        if epoch != self._epoch:
            rng = np.random.default_rng([self._config.seed, epoch])
            self._epoch, self._epoch_ids = epoch, shuffle_lines(self._corpus.training_ids, rng)
        span_indices = np.arange(self._stream_count) * self.steps_per_epoch + batch_index
        positions = span_indices * self._span_length + np.arange(self._span_length)[:, None]
        contexts = extract_contexts(self._epoch_ids, positions, self._network.order - 1)
        states = self._network.compute_states(contexts, self.model.summaries)
        self.model.summaries = states[-1].detach().float()
        return self._loss_function(states.flatten(0, 1), self._epoch_ids[positions].ravel())

    def compute_held_out_loss(self) -> float:
        """Return the cross-entropy in nats per word, exactly as the saved model computes it."""
        network = self._convert_to_numpy()
        return -float(network.compute_log_probabilities(self._corpus.held_out_ids).mean())

    def save(self, path: Path) -> None:
        save_network(path, self._convert_to_numpy(), self._corpus.vocabulary)

    def _convert_to_numpy(self) -> N:
        arrays = {name: weights.numpy(force=True) for name, weights in self.model.weights.items()}
        return self._network.replace_weights(arrays)
