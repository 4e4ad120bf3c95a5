"""Small word networks with random weights."""

import numpy as np

from ime.models.neural.words import tree_splits
from ime.models.neural.words.config import WordNetworkConfig
from ime.models.neural.words.elman import Elman
from ime.models.neural.words.hierarchical_nnlm import HierarchicalNnlm
from ime.models.neural.words.hlbl import Hlbl
from ime.models.neural.words.lbl import Lbl
from ime.models.neural.words.nnlm import Nnlm
from ime.models.neural.words.rbm import FactoredRbm, TemporalFactoredRbm
from ime.models.neural.words.tree import TreeNetwork, WordTree

WORD_COUNT = 40
VOCABULARY = ["</s>", "<unk>", *(f"w{word_id}" for word_id in range(2, WORD_COUNT))]
FREQUENCIES = np.arange(WORD_COUNT, 0, -1) / np.arange(WORD_COUNT + 1).sum()
NETWORK_CLASSES = [Nnlm, HierarchicalNnlm, FactoredRbm, TemporalFactoredRbm, Lbl, Hlbl, Elman]


def make_random_network(network_class, noise=0.4):
    """Return the initial network with Gaussian noise of standard deviation `noise` added."""
    rng = np.random.default_rng(0)
    order = 2 if network_class is Elman else 3
    config = WordNetworkConfig(order, dimension=5, hidden_size=8, has_direct_connections=True)
    tree_argument = []
    if issubclass(network_class, TreeNetwork):
        split_words = tree_splits.make_gaussian_split(rng.normal(size=(WORD_COUNT, 2)), 0.45, rng)
        tree_argument = [WordTree.build(WORD_COUNT, split_words, tree_count=3)]
    weights = network_class.initialise_weights(config, *tree_argument, FREQUENCIES, rng)
    noisy_weights = {
        name: np.float32(array + rng.normal(0, noise, array.shape))
        for name, array in weights.items()
    }
    return network_class(order, noisy_weights, *tree_argument)
