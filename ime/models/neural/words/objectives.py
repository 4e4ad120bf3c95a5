"""The training objectives of the word networks."""

from collections.abc import Callable
from typing import Any

import torch
from torch import Tensor, nn

from ime.models.neural.sampling import compute_inclusion_probabilities
from ime.models.neural.words.network import SoftmaxNetwork, WordNetwork
from ime.models.neural.words.rbm import FactoredRbm
from ime.training.arrays import FloatArray, IntArray
from ime.training.torch_backend import get_chunk_row_count

type LossFunction = Callable[[Tensor, IntArray], Tensor]  # (states, target words) -> mean loss

_SAMPLING_BLOCK_SIZE = 128  # `sample_words` samples a block of words, and then a word in it


def make_likelihood_loss(network: WordNetwork) -> LossFunction:
    """Return the negative log-likelihood of a network whose scores are already normalised."""
    return lambda states, targets: -network.score_words(states, targets).mean()


def make_sampled_softmax_loss(
    network: SoftmaxNetwork, frequencies: FloatArray, sample_count: int
) -> LossFunction:
    """Return cross-entropy with an importance-sampled normaliser (Bengio and Senécal 2003).

    A batch shares about `sample_count` words. The loss is exact if that covers the vocabulary.
    """
    inclusion = network.backend.to_floats(
        compute_inclusion_probabilities(frequencies, sample_count)
    )

    def compute_loss(states: Tensor, targets: IntArray) -> Tensor:
        sampled = (torch.rand_like(inclusion) < inclusion).nonzero()[:, 0]
        bias = network.weights["bias"].index_select(0, sampled) - inclusion[sampled].log()
        embeddings = network.output_embeddings.index_select(0, sampled)
        sampled_scores = nn.functional.linear(states, embeddings, bias)
        columns_by_word = sampled.new_full(inclusion.shape, -1)
        columns_by_word[sampled] = torch.arange(len(sampled), device=sampled.device)
        target_columns = columns_by_word[torch.from_numpy(targets).to(sampled.device)]
        rows = (target_columns >= 0).nonzero()[:, 0]
        with torch.no_grad():  # mask the target, whose exact score is added below
            sampled_scores[rows, target_columns[rows]] = torch.finfo(sampled_scores.dtype).min
        log_other_mass = _CachedLogSumExp.apply(sampled_scores)
        return nn.functional.softplus(log_other_mass - network.score_words(states, targets)).mean()

    return compute_loss


class _CachedLogSumExp(torch.autograd.Function):
    """Row-wise `logsumexp` that saves its exponentials, instead of recomputing them in backward."""

    @staticmethod
    def forward(context: Any, scores: Tensor) -> Tensor:
        maxima = scores.amax(-1, keepdim=True)
        exponentials = (scores - maxima).exp_()
        sums = exponentials.sum(-1, keepdim=True)
        context.save_for_backward(exponentials, sums)
        result_dtype = torch.promote_types(scores.dtype, torch.float32)
        return (sums.to(result_dtype).log() + maxima)[:, 0]

    @staticmethod
    def backward(context: Any, *gradients: Tensor) -> Tensor:
        exponentials, sums = context.saved_tensors
        return torch.mul(exponentials, (gradients[0][:, None] / sums).to(exponentials.dtype))


def make_contrastive_divergence_loss(network: FactoredRbm, gibbs_steps: int) -> LossFunction:
    """Return a surrogate loss whose gradient is the contrastive divergence update.

    The negative sample comes from a Gibbs chain that starts at the target, with a fixed context.
    """

    def compute_loss(states: Tensor, targets: IntArray) -> Tensor:
        weights, negatives = network.weights, targets
        with torch.no_grad():
            for _ in range(gibbs_steps):
                means = (states + network.compute_word_inputs(negatives)).sigmoid()
                hidden = (torch.rand_like(means) < means).to(means.dtype)
                queries = hidden @ weights["predicted"].T + network.embedding_bias
                negatives = (
                    sample_words(queries, weights["features"], weights["bias"]).cpu().numpy()
                )
        gaps = network.score_words(states, negatives) - network.score_words(states, targets)
        return torch.mean(gaps)

    return compute_loss


def sample_words(queries: Tensor, embeddings: Tensor, bias: Tensor) -> Tensor:
    """For each query, sample a word from softmax(embeddings · query + bias).

    Sampling in two stages is far faster than `torch.multinomial`.
    """
    autocast_dtype = (queries[:1] @ embeddings[:1].T).dtype  # so as to convert the table only once
    padding = -len(bias) % _SAMPLING_BLOCK_SIZE
    embeddings = nn.functional.pad(embeddings, (0, 0, 0, padding)).to(autocast_dtype)
    bias = nn.functional.pad(bias, (0, padding), value=-torch.inf).to(autocast_dtype)
    words = []
    for chunk in torch.split(queries, get_chunk_row_count(bias, len(queries))):
        scores = nn.functional.linear(chunk, embeddings, bias)
        masses = scores.sub_(scores.amax(-1, keepdim=True)).exp_()
        masses = masses.view(len(chunk), -1, _SAMPLING_BLOCK_SIZE)
        blocks = _sample_columns(masses.sum(-1))
        offsets = _sample_columns(masses[torch.arange(len(blocks)), blocks])
        words.append(blocks * _SAMPLING_BLOCK_SIZE + offsets)
    return torch.cat(words)


def _sample_columns(masses: Tensor) -> Tensor:
    """For each row, sample a column with probability proportional to its mass."""
    cumulative = masses.float().cumsum(-1)
    thresholds = (1 - torch.rand_like(cumulative[:, :1])) * cumulative[:, -1:]
    return torch.searchsorted(cumulative, thresholds)[:, 0]
