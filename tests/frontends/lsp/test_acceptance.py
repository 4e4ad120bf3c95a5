"""Detection of accepted completions."""

import pytest

from ime import Engine
from ime.frontends.lsp.acceptance import AcceptanceTracker
from ime.frontends.lsp.completion import compute_completions
from ime.frontends.lsp.document import Position, TextDocument


@pytest.fixture(scope="module")
def engine():
    return Engine()


class TrackerDriver:
    """Calls an `AcceptanceTracker` as the server does, for a one-line document.

    It starts with a list for the first five keys. It is also the tracker's engine, and records
    what is learned.
    """

    def __init__(self, engine, text="shiji"):
        self.engine, self.learned_texts = engine, []
        self.document, self.tracker = TextDocument(text, "utf-32"), AcceptanceTracker(self)
        self.list_id, self.item_texts = self.request_list(column=5)

    def learn(self, candidate, context, missed, keys):
        self.learned_texts.append(candidate.text)

    def request_list(self, column):
        self.tracker.close_completed_site()
        text = self.document.get_text_before(Position(0, column), 100)
        completions = compute_completions(self.engine, text)
        start = Position(0, column - len(completions.typed_text))
        list_id = self.tracker.register_list(self.document, start, completions)
        return list_id, [item.new_text for item in completions.items]

    def replace_range(self, start, end, text):
        self.tracker.observe_pending_edit(self.document, Position(0, start), Position(0, end))
        self.document.replace_range(Position(0, start), Position(0, end), text)
        self.tracker.observe_applied_edits(self.document)


@pytest.mark.parametrize(
    "events",
    [
        "edit",
        "command",
        "edit command",
        "command edit",
        "command command",
        "edit request command",
        "command edit request",
    ],
)
def test_acceptance_is_learned_once(engine, events):
    driver = TrackerDriver(engine)
    for event in events.split():
        if event == "edit":
            driver.replace_range(0, 5, driver.item_texts[1])
        elif event == "command":
            driver.tracker.accept_item(driver.list_id, 1)
        else:
            driver.request_list(column=2)
    driver.tracker.close_site()
    assert driver.learned_texts == [driver.item_texts[1]]


def test_same_text_accepted_twice_is_learned_twice(engine):
    driver = TrackerDriver(engine)
    text = driver.item_texts[1]
    driver.replace_range(0, 5, text + "shiji")  # the client merges two edits
    assert text in driver.request_list(column=7)[1]
    driver.replace_range(2, 7, text)
    driver.replace_range(0, 0, "\n")
    assert driver.learned_texts == [text, text]


def test_previewed_items_are_not_learned(engine):
    driver = TrackerDriver(engine)
    driver.replace_range(0, 5, driver.item_texts[0])
    driver.replace_range(0, 2, driver.item_texts[1])
    driver.replace_range(0, 2, "shiji")
    driver.tracker.close_site()
    assert driver.learned_texts == []


def test_existing_text_after_deleted_pinyin_is_not_learned(engine):
    driver = TrackerDriver(engine, "nihao你好")
    driver.replace_range(0, 5, "")
    driver.tracker.close_site()
    assert driver.learned_texts == []
