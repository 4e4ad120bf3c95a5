"""A tiny random BERT, and a corpus in its vocabulary."""

import random

import torch
from transformers import BertConfig, BertForMaskedLM

# Training drops repeated sentences of more than 10 characters, so these are shorter.
# The default reranker does not choose 攻势.
LINES = ["今天的攻势很好看。", "这个攻势很好。", "他是我的同学。", "我们一起吃饭。"]
TOKENS = ["[PAD]", "[UNK]", "[CLS]", "[SEP]", "[MASK]", *sorted(set("".join(LINES) + "公式事司"))]


def make_corpus_text(document_count):
    rng = random.Random(0)
    return "\n\n".join("\n".join(rng.choices(LINES, k=5)) for _ in range(document_count))


def write_random_bert(directory, seed):
    """Write a model in Hugging Face's layout, and return it as the reference implementation."""
    torch.manual_seed(seed)
    config = BertConfig(
        vocab_size=len(TOKENS),
        hidden_size=64,
        num_hidden_layers=2,
        num_attention_heads=4,
        intermediate_size=128,
        initializer_range=0.1,
    )
    model = BertForMaskedLM(config).eval()
    for weights in model.parameters():
        weights.data += 0.02 * torch.randn_like(weights)  # so that no bias is 0
    model.save_pretrained(directory)
    (directory / "vocab.txt").write_text("\n".join(TOKENS) + "\n", encoding="utf-8")
    return model
