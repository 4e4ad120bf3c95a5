"""The progress of a training run."""

import json
import math
from dataclasses import dataclass

# Maps each field of `TrainingState` to the JSON key under which checkpoints store it.
_STORED_KEYS = {
    "step": "step",
    "elapsed_seconds": "seconds",
    "progress": "done",
    "loss": "loss",
    "best_held_out_loss": "best",
    "validations_since_best": "checks_since_best",
}


@dataclass
class TrainingState:
    """Counters that a trainer updates in place and that every checkpoint stores."""

    step: int = 0  # completed optimiser steps, or completed rounds if there is no optimiser
    elapsed_seconds: float = 0
    progress: float = 0  # from 0 to 1
    loss: float = math.nan  # of the latest batch
    best_held_out_loss: float = math.inf  # of the model that was last written to the output
    validations_since_best: int = 0

    def to_json(self) -> str:
        return json.dumps({key: getattr(self, field) for field, key in _STORED_KEYS.items()})

    @classmethod
    def from_json(cls, text: str) -> TrainingState:
        """Invert `to_json`. Raises `KeyError`, `TypeError` or `ValueError` for malformed text."""
        stored = json.loads(text)
        return cls(**{field: stored[key] for field, key in _STORED_KEYS.items()})
