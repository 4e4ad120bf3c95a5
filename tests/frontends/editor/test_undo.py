"""Undo and redo in the editor's buffer."""

import random
import tracemalloc

import pytest

from ime.frontends.editor.undo import UndoBuffer


def apply_random_edit(text, rng):
    start = rng.randrange(len(text) + 1)
    insertion = "".join(rng.choices("ab 好，", k=rng.randrange(4)))
    return text[:start] + insertion + text[start + rng.randrange(4) :]


@pytest.fixture
def undone_buffer():
    """A buffer in which 一 and 二 were inserted, and 二 was undone."""
    buffer = UndoBuffer("")
    for word in ("一", "二"):
        buffer.save_to_undo_stack()
        buffer.insert_text(word)
    buffer.undo()
    return buffer


@pytest.mark.parametrize("initial_length", [0, 20_000])
def test_undo_and_redo_visit_every_version(initial_length):
    rng, versions = random.Random(2), ["好" * initial_length]
    buffer = UndoBuffer(versions[0])
    for _ in range(60):
        buffer.save_to_undo_stack()
        buffer.text = apply_random_edit(buffer.text, rng)
        if buffer.text != versions[-1]:
            versions.append(buffer.text)
    for command, expected_texts in [(buffer.undo, versions[-2::-1]), (buffer.redo, versions[1:])]:
        for expected in expected_texts:
            command()
            assert buffer.text == expected


def test_undo_steps_do_not_copy_whole_text():
    buffer = UndoBuffer("好" * 50_000)
    tracemalloc.start()
    for _ in range(200):
        buffer.save_to_undo_stack()
        buffer.insert_text("一")
    allocated_bytes = tracemalloc.get_traced_memory()[0]
    tracemalloc.stop()
    assert allocated_bytes < 20 * 100_000  # prompt_toolkit itself caches the last ten versions


def test_redo_survives_key_that_does_not_edit(undone_buffer):
    undone_buffer.save_to_undo_stack()  # prompt_toolkit calls this before every key
    undone_buffer.redo()
    assert undone_buffer.text == "一二"


def test_redo_does_nothing_after_edit(undone_buffer):
    undone_buffer.insert_text("三")
    undone_buffer.redo()
    assert undone_buffer.text == "一三"
