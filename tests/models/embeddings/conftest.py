import pytest


@pytest.fixture(params=["plain", "avx2", "fastest"])
def each_instruction_set(request, monkeypatch):
    """Run the test once with each implementation of the SIMD kernels."""
    monkeypatch.setenv("IME_INSTRUCTIONS", request.param)
