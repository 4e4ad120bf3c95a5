import torch

from ime.training.muon import Muon


def test_steps_match_pytorchs_muon():
    torch.manual_seed(0)
    actual, expected = ([torch.ones(shape) for shape in [(24, 8), (8, 16)]] for _ in range(2))
    optimisers = [
        Muon(actual, 0.1, weight_decay=0.5),
        torch.optim.Muon(expected, 0.1, weight_decay=0.5, adjust_lr_fn="match_rms_adamw"),
    ]
    for _ in range(3):
        for matrix, reference in zip(actual, expected, strict=True):
            matrix.grad = reference.grad = torch.randn_like(matrix)
        for optimiser in optimisers:
            optimiser.step()
    for matrix, reference in zip(actual, expected, strict=True):
        assert torch.allclose(matrix, reference, atol=0.01)
