"""Counts the extra keys that it takes to type Markdown documents through a `Session`.

    python benchmarks/replay.py REPOSITORY... [--documents 3] [--syntax markdown] [--details]

The necessary keys are the full pinyin of each run of hanzi, one Space to accept it, and one key for
every other character. Any other key is extra: selecting, paging, toggling the mode, confirming
Latin text, repeating a mark. The simulated user knows the engine and takes the cheapest route, so
the count is a lower bound. There is no profile. Only the documented API is used, so the script also
runs against earlier releases.
"""

import argparse
import hashlib
import re
import subprocess
from collections import Counter
from collections.abc import Iterator
from dataclasses import dataclass

from pypinyin import lazy_pinyin

from ime import Engine, Session, View

HANZI = "[\u4e00-\u9fff]"
# A token is a run of hanzi short enough for one composition, an ASCII word, or one character.
TOKEN = re.compile(f"{HANZI}{{1,20}}|[A-Za-z0-9]+|……|——|.", re.DOTALL)
KEY_BY_MARK = dict(zip("，。？！：；、（）《》【】「」“”‘’", ",.?!:;\\()<>[]{}\"\"''", strict=True))
KEY_BY_MARK |= {"……": "^", "——": "_", "\n": "enter", "\t": "tab"}
TEXT_BY_KEY = {"enter": "\n", "tab": "\t"}
TOGGLE_KEY = "c-space"
DOCUMENT_LENGTHS = range(2000, 6000)  # characters
MIN_HANZI_SHARE = 0.25
MAX_COMPOSITION_TOKENS = 40
MAX_CANDIDATES = 200
UNREACHABLE_COST = 2  # for a token that has keys, if no route types it


@dataclass(frozen=True)
class Step:
    """The keys that type the text from `start` to `end`, which are character offsets."""

    start: int
    end: int
    keys: tuple[str, ...]  # empty if the text is pasted
    cost: int  # extra keys
    category: str
    initial_mode: str = "chinese"


@dataclass(frozen=True)
class Route:
    """The cheapest known steps to one offset and mode, as a linked list from the last step."""

    cost: int = 0
    step: Step | None = None
    previous: Route | None = None


class ReplayHost:
    """A text field. `output` is the text that it has received since `restore`."""

    def __init__(self, engine: Engine, document: str, syntax: str) -> None:
        self.session: Session = engine.session()
        self.document = document
        if syntax:
            self.session.set_syntax(syntax)
        self.output = ""
        self.view: View = self.session.view()

    def restore(self, offset: int, mode: str = "chinese") -> None:
        """Place the cursor after `document[:offset]`, with no memory of earlier keys."""
        self.session.reset("")
        self.session.set_mode(mode)
        self.session.reset(self.document[:offset])
        self.output = ""

    def press_keys(self, keys: tuple[str, ...]) -> None:
        for key in keys:
            self.view = self.session.press(key)
            self.output += self.view.commit
            if not self.view.handled:
                self.output += TEXT_BY_KEY.get(key, key)


class RouteSearch:
    """Finds the cheapest keys for a document, by dynamic programming over (offset, mode)."""

    def __init__(self, host: ReplayHost, page_size: int) -> None:
        self.host, self.page_size = host, page_size
        self.tokens = list(TOKEN.finditer(host.document))
        self.routes = {(0, "chinese"): Route()}

    def find_steps(self) -> list[Step]:
        for index, token in enumerate(self.tokens):
            start, end = token.span()
            for mode, other_mode in (("english", "chinese"), ("chinese", "english")):
                self._extend(Step(start, start, (TOGGLE_KEY,), 1, "toggles", mode), other_mode)
            keys = spell_token(token[0])
            if not keys:
                for mode in ("english", "chinese"):
                    self._extend(Step(start, end, (), 0, "pasted", mode), mode)
                continue
            route = self.routes[start, "chinese"]
            if token[0].isascii():
                self._extend(Step(start, end, keys, 0, "text", "english"), "english")
                if route.cost > self.routes[start, "english"].cost:
                    continue  # toggling after the token is no worse than before it
            steps = list(self._try_compositions(route, index))
            if not token[0].isascii() and not any(step.end == end for step in steps):
                steps.append(Step(start, end, (), UNREACHABLE_COST, "unreachable"))
            for step in steps:
                self._extend(step, "chinese")
        last_routes = (
            self.routes.get((len(self.host.document), mode)) for mode in ("chinese", "english")
        )
        best: Route | None = min(filter(None, last_routes), key=lambda route: route.cost)
        steps = []
        while best and best.step:
            steps.append(best.step)
            best = best.previous
        return steps[::-1]

    def _extend(self, step: Step, final_mode: str) -> None:
        if previous := self.routes.get((step.start, step.initial_mode)):
            known = self.routes.get((step.end, final_mode))
            if known is None or previous.cost + step.cost < known.cost:
                self.routes[step.end, final_mode] = Route(previous.cost + step.cost, step, previous)

    def _type_after(self, route: Route, keys: tuple[str, ...]) -> None:
        """Press `keys` after `route`. Its last step is repeated: it may affect the next key."""
        host, step = self.host, route.step
        if step and step.keys and step.category != "hanzi selection":
            host.restore(step.start, step.initial_mode)
            host.press_keys(step.keys)
            host.output = ""
        else:
            host.restore(step.end if step else 0)
        host.press_keys(keys)

    def _try_compositions(self, route: Route, index: int) -> Iterator[Step]:
        """Yield the steps in Chinese mode that start at the token `index`."""
        host, token = self.host, self.tokens[index]
        if not re.match(HANZI, token[0]):
            steps = list(self._try_tokens(route, index))
            yield from steps
            if steps or token[0].isascii():
                return
        # Where the session keeps keys as typed, as in code, two toggles may enable conversion.
        for prefix in ((), (TOGGLE_KEY, TOGGLE_KEY)):
            keys = prefix + spell_token(token[0])
            self._type_after(route, keys)
            if prefix and host.output == token[0] and not host.session.composing:
                yield Step(token.start(), token.end(), keys, len(prefix), "toggles")
            if not host.output and (selection := self._select_hanzi(token[0])):
                cost = len(prefix) + len(selection) - (selection[-1] == " ")
                category = "toggles" if prefix else "hanzi selection"
                yield Step(token.start(), token.end(), keys + selection, cost, category)
                return

    def _try_tokens(self, route: Route, index: int) -> Iterator[Step]:
        """Type tokens while a composition lasts, and yield each way to end it correctly."""
        host, start = self.host, self.tokens[index].start()
        keys: tuple[str, ...] = ()
        attempts = []
        self._type_after(route, ())
        for token in self.tokens[index : index + MAX_COMPOSITION_TOKENS]:
            if not (token_keys := spell_token(token[0])):
                break
            keys += token_keys
            host.press_keys(token_keys)
            expected = host.document[start : token.end()]
            if not host.session.composing:
                if host.output == expected:
                    yield Step(start, token.end(), keys, 0, "text")
                break
            if not expected.startswith(host.output):
                break
            page = [host.output + candidate.text for candidate in host.view.candidates]
            ends_in_hanzi = bool(re.match(HANZI, token[0]))
            endings = [("enter",)] if expected.isascii() else []
            if expected in page:
                rank = page.index(expected)
                is_labelled = rank and host.view.numbered
                endings.append((str(rank + 1),) if is_labelled else ("down",) * rank + (" ",))
            if token[0] in KEY_BY_MARK:
                endings.append(token_keys)
            for ending in endings:
                cost = len(ending) - (ends_in_hanzi and ending == (" ",))
                category = "marks" if token[0] in KEY_BY_MARK else "Latin confirmation"
                attempts.append(Step(start, token.end(), keys + ending, cost, category))
            if ends_in_hanzi:
                break
        for step in attempts:
            known = self.routes.get((step.end, "chinese"))
            if known is None or route.cost + step.cost < known.cost:
                self._type_after(route, step.keys)
                if not host.session.composing and host.output == host.document[start : step.end]:
                    yield step

    def _select_hanzi(self, text: str) -> tuple[str, ...]:
        """Select candidates until `text` is committed. Return the keys, or none on failure."""
        host, remaining = self.host, text
        keys: tuple[str, ...] = ()
        while remaining and host.session.composing:
            if host.view.candidates and host.view.candidates[0].text == remaining:
                index, selected = 0, remaining
            else:
                texts = [candidate.text for candidate in host.session.candidates(MAX_CANDIDATES)]
                # The estimated cost is the page turns, plus two keys if an error remains.
                options = [
                    (
                        index // self.page_size + 2 * (texts[0][len(text) :] != suffix),
                        len(suffix),
                        index,
                    )
                    for index, text in enumerate(texts)
                    if (suffix := remaining.removeprefix(text)) != remaining
                ]
                if not options:
                    return ()
                index = min(options)[-1]
                selected = texts[index]
            page, rank = divmod(index, self.page_size)
            selection = ("pagedown",) * page + (str(rank + 1) if index else " ",)
            host.press_keys(selection)
            keys, remaining = keys + selection, remaining[len(selected) :]
        return keys if host.output == text and not host.session.composing else ()


def spell_token(text: str) -> tuple[str, ...]:
    """Return the necessary keys of a token, or none if the keyboard lacks the character."""
    if text in KEY_BY_MARK:
        return (KEY_BY_MARK[text],)
    if re.match(HANZI, text):
        text = re.sub("'(?![aeo])", "", "'".join(lazy_pinyin(text)))
    return tuple(text) if text.isascii() and text.isprintable() else ()


def count_divergent_steps(host: ReplayHost, steps: list[Step]) -> int:
    """Type all `steps` in order, and count those whose output differs from the search's."""
    host.restore(0)
    divergent_count = 0
    for step, next_step in zip(steps, [*steps[1:], steps[-1]], strict=True):
        host.output = ""
        host.press_keys(step.keys)
        if host.output != host.document[step.start : step.end] or host.session.composing:
            divergent_count += bool(step.keys)
            host.restore(step.end, next_step.initial_mode)
    return divergent_count


def sample_documents(repository: str, count: int) -> Iterator[tuple[str, str]]:
    """Yield (path, text) for `count` Chinese Markdown files at HEAD, in order of path hash."""

    def run_git(*arguments: str) -> str:
        return subprocess.check_output(["git", "-C", repository, *arguments], errors="replace")

    paths = run_git("ls-tree", "-rz", "--name-only", "HEAD").split("\0")
    for path in sorted(paths, key=lambda path: hashlib.sha1(path.encode()).digest()):
        if count and path.endswith(".md"):
            text = run_git("show", f"HEAD:{path}")
            hanzi_count = len(re.findall(HANZI, text))
            if len(text) in DOCUMENT_LENGTHS and hanzi_count >= MIN_HANZI_SHARE * len(text):
                count -= 1
                yield path, text


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__.partition("\n")[0])
    parser.add_argument("repositories", nargs="+", help="git repositories of Markdown documents")
    parser.add_argument("--documents", type=int, default=3, help="documents per repository")
    parser.add_argument("--syntax", default="", help="the file type that the host reports")
    parser.add_argument("--details", action="store_true", help="print each step with extra keys")
    options = parser.parse_args()
    costs: Counter[str] = Counter()
    character_count = divergent_count = 0
    with Engine(profile=None) as engine:
        for repository in options.repositories:
            for path, document in sample_documents(repository, options.documents):
                host = ReplayHost(engine, document, options.syntax)
                steps = RouteSearch(host, engine.config.page_size).find_steps()
                divergent_count += count_divergent_steps(host, steps)
                character_count += len(document)
                for step in filter(lambda step: step.cost, steps):
                    costs[step.category] += step.cost
                    if options.details:
                        before = document[max(step.start - 15, 0) : step.start]
                        text = document[step.start : step.end]
                        after = document[step.end : step.end + 15]
                        print(f"  {step.cost} {step.category}: {before!r} {text!r} {after!r}")
                total = sum(step.cost for step in steps)
                print(f"{path}: {len(document)} characters, {total} extra keys", flush=True)
    print(f"{character_count} characters, {divergent_count} steps that differ when typed in order")
    for category, cost in [*costs.most_common(), ("total", costs.total())]:
        print(f"{category:20}{100 * cost / character_count:6.2f} extra keys per 100 characters")


if __name__ == "__main__":
    main()
