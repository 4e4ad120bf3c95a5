"""Training on Dask clusters that these tests start on the loopback interface."""

import os
import signal
import socket
import subprocess
import sys
from contextlib import ExitStack

import pytest
from distributed import Client
from support.cli import run_cli
from support.ngram_samples import generate_lines, train_ngram_model, write_lines
from support.waiting import wait_until

from ime import ImeError
from ime.models.corpus import number_segmented, read_blocks
from ime.models.ngram.binary import compile_model
from ime.models.ngram.cluster import open_cluster_runner
from ime.models.ngram.kneser_ney import modified_kneser_ney
from ime.models.ngram.stored_corpus import StoredCorpus
from ime.models.ngram.training import train

LINES = generate_lines(1)
STARTUP_TIMEOUT_SECONDS = 120


@pytest.fixture
def corpus_path(tmp_path):
    return write_lines(tmp_path / "corpus.txt", LINES)


@pytest.fixture
def client(tmp_path):
    """A client of a scheduler process that has three worker processes."""
    scheduler_file = tmp_path / "scheduler.json"
    options = ["--scheduler-file", scheduler_file, "--host", "127.0.0.1", "--no-dashboard"]
    options += ["--dashboard-address", "127.0.0.1:0"]
    environment = os.environ | {"DASK_TEMPORARY_DIRECTORY": str(tmp_path)}
    roles = [["scheduler", "--port", "0"], *[["worker", "--nthreads", "1", "--no-nanny"]] * 3]
    with ExitStack() as stack:
        for role in roles:
            command = [sys.executable, "-m", "dask", *role, *options]
            process = subprocess.Popen(command, env=environment, stderr=subprocess.DEVNULL)
            stack.enter_context(process)
            stack.callback(process.kill)
        wait_until(scheduler_file.exists, STARTUP_TIMEOUT_SECONDS)
        with Client(scheduler_file=str(scheduler_file), set_as_default=False) as client:
            client.wait_for_workers(3, timeout=STARTUP_TIMEOUT_SECONDS)
            yield client


def run_training(corpus_path, output, *options):
    run_cli("train", "jelinek-mercer", corpus_path, "--segmented", "-o", output, *options)
    return output.read_bytes()


def test_local_cluster_writes_same_file_and_no_other(tmp_path, corpus_path):
    output = tmp_path / "model.bin"
    expected = run_training(corpus_path, output)
    assert run_training(corpus_path, output, "--cluster", "local", "--memory", "1G") == expected
    assert set(tmp_path.iterdir()) == {corpus_path, output}


def test_unreachable_scheduler_is_named_in_error(tmp_path, corpus_path, monkeypatch):
    monkeypatch.setattr("ime.models.ngram.cluster._CONNECT_TIMEOUT_SECONDS", 0.2)
    with socket.socket() as bound_socket:  # it holds a port, and does not listen
        bound_socket.bind(("127.0.0.1", 0))
        address = f"tcp://127.0.0.1:{bound_socket.getsockname()[1]}"
        with pytest.raises(ImeError, match=f"cannot use the cluster {address}"):
            run_training(corpus_path, tmp_path / "model.bin", "--cluster", address)
    assert list(tmp_path.iterdir()) == [corpus_path]


def test_model_is_unchanged_when_worker_is_killed(tmp_path, corpus_path, client):
    workers_with_data = []

    def kill_worker_after_counting(message):
        if message == "Smoothing":
            key_counts = {worker: len(keys) for worker, keys in client.has_what().items()}
            workers_with_data.extend(worker for worker, count in key_counts.items() if count)
            os.kill(client.run(os.getpid)[max(key_counts, key=key_counts.get)], signal.SIGKILL)

    with open_cluster_runner(client.scheduler.address, 2 << 30, tmp_path) as runner:
        corpus = StoredCorpus(number_segmented(read_blocks(corpus_path)), tmp_path)
        model = train(corpus, modified_kneser_ney, 3, runner, report=kill_worker_after_counting)
        assert compile_model(model).sections == compile_model(train_ngram_model(LINES)).sections
    assert len(workers_with_data) > 1
    assert len(client.nthreads()) == 2
