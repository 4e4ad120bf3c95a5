"""What all trainers share: the training loop, checkpoints, the memory budget and array backends.

PyTorch is optional. Only `muon` and the modules named `torch_*` import it.
"""
