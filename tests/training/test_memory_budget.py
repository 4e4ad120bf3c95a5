import pytest

from ime import ImeError
from ime.training.memory_budget import MemoryBudget

MEGABYTE = 1 << 20


@pytest.fixture
def budget():
    return MemoryBudget(300 * MEGABYTE, fixed_bytes=100 * MEGABYTE, min_task_bytes=50 * MEGABYTE)


def test_reserve_bytes_reduces_free_bytes(budget):
    budget.reserve_bytes(150 * MEGABYTE, "weights")
    assert budget.get_free_bytes() == 50 * MEGABYTE


def test_reserve_bytes_names_sufficient_limit_when_tasks_would_not_fit(budget):
    budget.reserve_bytes(100 * MEGABYTE, "weights")
    with pytest.raises(ImeError, match="9 topics need --memory 311M"):
        budget.reserve_bytes(60 * MEGABYTE, "9 topics")


def test_temporary_reservation_ends_with_its_block(budget):
    with budget.reserve_temporarily(80 * MEGABYTE, "classes"):
        assert budget.get_free_bytes() == 120 * MEGABYTE
    assert budget.get_free_bytes() == 200 * MEGABYTE
