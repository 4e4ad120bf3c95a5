"""The first cases of each fuzzing target, without the sanitizers."""

from random import Random

import pytest
from fuzzing.targets import TARGETS


@pytest.mark.filterwarnings("ignore:invalid value encountered")  # a corrupt score may be NaN
@pytest.mark.parametrize("name", TARGETS)
def test_target_raises_only_ime_error_for_first_seeds(name, tmp_path):
    with TARGETS[name](tmp_path) as run_case:
        for seed in range(10):
            run_case(Random(seed))
