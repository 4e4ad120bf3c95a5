"""Distillation of the LSTM, with a tiny random BERT as the teacher."""

import math

import numpy as np
import pytest
import torch
from support.bert_samples import TOKENS, make_corpus_text, write_random_bert
from support.cli import invoke_cli

from ime.files.rnnlm import open_rnnlm
from ime.models.neural.bert.base import read_base_model
from ime.models.neural.lstm.network import compute_distillation_loss
from ime.models.neural.lstm.task import LstmTask
from ime.models.neural.lstm.teacher import CausalBert, TeacherTask
from ime_ext.nn.lstm_state_cache import LstmStateCache


def test_untrained_teacher_matches_transformers_bert_with_causal_mask(tmp_path):
    reference = write_random_bert(tmp_path, 0)
    code_points = np.array([*map(ord, TOKENS[5:])], np.uint32)  # without the special tokens
    teacher = CausalBert(read_base_model(tmp_path, code_points)).eval()
    ids = torch.randint(len(code_points), (9, 3))
    causal_mask = torch.full((9, 9), -torch.inf).triu(1).expand(3, 1, 9, 9)
    with torch.no_grad():
        expected = reference(ids.T + 5, attention_mask=causal_mask).logits[..., 5:].transpose(0, 1)
        assert torch.allclose(teacher(ids), expected, atol=1e-4)


def test_distillation_loss_is_minimal_at_teachers_log_probabilities():
    teacher_scores = torch.randn(4, 7, generator=torch.manual_seed(0))
    student_scores = teacher_scores.log_softmax(-1).requires_grad_()
    loss = compute_distillation_loss(student_scores, teacher_scores)
    entropy = torch.distributions.Categorical(logits=teacher_scores).entropy().mean()
    assert loss.item() == pytest.approx(entropy.item())
    assert torch.autograd.grad(loss, student_scores)[0].abs().max() < 1e-6


def test_resumed_distillation_reuses_trained_teacher(tmp_path, monkeypatch):
    def interrupt(*_):
        raise KeyboardInterrupt

    torch.set_num_threads(1)
    write_random_bert(tmp_path / "base", 0)
    (tmp_path / "corpus.txt").write_text(make_corpus_text(500), encoding="utf-8")
    monkeypatch.chdir(tmp_path)
    # A random BERT needs a higher rate than a pretrained one.
    monkeypatch.setattr("ime.models.neural.lstm.teacher._LEARNING_RATE", 0.005)
    command = "train rnnlm corpus.txt -o lstm.bin --hidden 16 --teacher-minutes 9 --base base"
    with monkeypatch.context() as patch:
        patch.setattr(LstmTask, "compute_loss", interrupt)
        assert invoke_cli(*command.split()).exit_code == 1
    monkeypatch.setattr(TeacherTask, "compute_loss", interrupt)
    assert invoke_cli(*command.split()).exit_code == 0
    assert sorted(path.name for path in tmp_path.iterdir()) == ["base", "corpus.txt", "lstm.bin"]
    cache = LstmStateCache(open_rnnlm("lstm.bin"), "。")
    cache.set_context("。\n他是我的")
    assert math.exp(cache.score_texts(["同学"])[0][0]) == pytest.approx(1, abs=0.3)
