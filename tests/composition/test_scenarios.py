"""Runs the keystroke scenarios in `scenarios/`. README.md there describes their syntax."""

import re
import shlex
import time
import tomllib
from pathlib import Path

import pytest

from ime import Config, Engine

NOW = time.strptime("2024-03-09 08:05:07", "%Y-%m-%d %H:%M:%S")


def load_scenarios():
    for path in sorted(Path(__file__).with_name("scenarios").glob("*.txt")):
        for block in re.split(r"^== ", path.read_text(encoding="utf-8"), flags=re.M)[1:]:
            title, *lines = block.splitlines()
            steps = [line.partition(" ")[::2] for line in lines if line and line[0] != "#"]
            yield pytest.param(
                [(verb, argument.strip()) for verb, argument in steps], id=f"{path.stem}: {title}"
            )


class ScenarioHost:
    """A host with one line of text, whose cursor stays at the end."""

    def __init__(self, engine):
        self.session, self.text = engine.session(), ""
        self.session.can_delete_text = True
        self.view = self.session.view()
        self.remembered_text = None

    def press_keys(self, keys):
        for name, character in re.findall(r"<([a-z][\w^-]*)>|(.)", keys.replace("␣", " ")):
            self.apply_view(self.session.press(name or character), name or character)

    def apply_view(self, view, key=""):
        self.view = view
        self.text = self.text[: len(self.text) - view.delete_before] + view.commit
        if view.handled:
            return
        if key == "backspace":
            self.text = self.text[:-1]
        else:
            self.text += {"space": " "}.get(key, key if len(key) == 1 else f"<{key}>")

    def list_candidate_texts(self):
        return [candidate.text for candidate in self.session.candidates(2000)]

    def run_step(self, verb, argument):
        view, expected_texts = (
            self.view,
            shlex.split(argument) if verb in ("page", "offers") else [],
        )
        page = [candidate.text for candidate in view.candidates]
        argument = argument.replace("␣", " ")
        match verb:
            case "context":
                self.apply_view(self.session.reset(argument))
            case "syntax":
                self.session.set_syntax(argument)
            case "width":
                self.session.set_page_width(int(argument))
            case "reconvert":
                self.apply_view(self.session.reconvert(argument))
            case "type":
                self.press_keys(argument)
            case "select":
                self.apply_view(self.session.select(self.list_candidate_texts().index(argument)))
            case "highlight":
                self.press_keys("<down>" * self.list_candidate_texts().index(argument))
            case "remember":
                self.remembered_text = self.list_candidate_texts()[int(argument) - 1]
            case "text":
                assert self.text == argument.replace("{remembered}", self.remembered_text or "")
            case "preedit":
                preedit_with_cursor = f"{view.preedit[: view.cursor]}|{view.preedit[view.cursor :]}"
                assert (preedit_with_cursor if "|" in argument else view.preedit) == argument
            case "first":
                assert page[0] == argument
            case "not-first":
                assert page[0] != argument
            case "page":
                assert set(expected_texts) <= set(page), page
            case "offers":
                assert [
                    text for text in self.list_candidate_texts() if text in expected_texts
                ] == expected_texts
            case "lacks":
                assert argument not in self.list_candidate_texts()
            case "comment":
                text, comment = argument.split(" ", 1)
                assert (
                    self.session.candidates(2000)[self.list_candidate_texts().index(text)].comment
                    == comment
                )
            case "notice":
                assert argument in view.notice
            case "view":
                for name, value in tomllib.loads(f"view = {{{argument}}}")["view"].items():
                    assert getattr(view, name) == value
            case _:
                pytest.fail(f"unknown step {verb!r}")


@pytest.mark.parametrize("steps", list(load_scenarios()))
def test_session_follows_scenario(steps, tmp_path, monkeypatch):
    monkeypatch.setattr(time, "localtime", lambda *_: NOW)
    config = Config(**tomllib.loads("\n".join(line for verb, line in steps if verb == "set")))
    profile = tmp_path if ("profile", "") in steps else None
    with Engine(profile=profile, config=config) as engine:
        host = ScenarioHost(engine)
        for verb, argument in steps:
            if verb not in ("set", "profile"):
                print(verb, argument)  # shows which step failed
                host.run_step(verb, argument)
