"""Typing and conversion: each feature through the API, and each front end."""

import sys
import time
from collections.abc import Iterator
from functools import partial
from pathlib import Path
from statistics import mean, median

import editors
import endurance
import terminals
from support import editor_drivers as drivers

from ime import Config, Engine
from scaling_cases.base import MS_PER_KEY, SECONDS, BenchmarkInputs, ScalingCase, measure_command

CLAUSES = terminals.CLAUSES[:2]
# {feature: (settings, compositions)}
FEATURES = {
    "sentences": ({}, CLAUSES),
    "initials and typos": ({}, ["wojtbuqule", "zaoshagnhao"]),
    "fuzzy pairs": ({"fuzzy": ["z/zh", "in/ing"]}, ["zongguorenming"]),
    "shuangpin": ({"shuangpin": "xiaohe"}, ["nihcuijp"]),
    "English and identifiers": ({}, ["womaileiPadhexigua", "fetchin"]),
    "tokens": ({}, ["node.js", "k8s"]),
    "names": ({}, ["lizihan"]),
    "emoji, dates and numbers": ({}, ["xigua", "rq", "nl", "v1024.5"]),
    "look-up and calculator": ({}, ["umumumu", "vjt", "v1+2*3"]),
    "traditional characters": ({"script": "taiwan"}, ["toufahenganjing"]),
    "prediction": ({"prediction": True}, ["jintian", "women"]),
}
# One composition of each feature that needs no setting, for the front ends.
MIXED_COMPOSITIONS = ["jintiantianqi", "youbug", "node.js", "lizihan", "rq", "umumumu", "v1+2*3"]
MARKUP_KEYS = "\n# biaoti \n- [lianjie ](a.md) **jiacu ** `ls`\n```\nls -la\n```\n"
CTRL_END = b"\x1b[1;5F"
PROMPT_SCRIPT = """
import sys, ime, prompt_toolkit
ime.attach(prompt := prompt_toolkit.PromptSession())
prompt.prompt(default=sys.argv[1])
"""


def list_api_cases(inputs: BenchmarkInputs) -> Iterator[ScalingCase]:
    def measure_convert(size: int, _: Path) -> float:
        engine, start_time = Engine(), time.perf_counter()
        for keys in inputs.get_clauses(size):
            engine.convert(keys)
        return time.perf_counter() - start_time

    def measure_keys(settings: dict, keys: list[str], size: int, home: Path) -> float:
        with Engine(profile=home, config=Config(**settings)) as engine:
            session = engine.session(inputs.read_markdown(size), syntax="markdown")
            session.can_delete_text = True
            list(endurance.measure_key_times(session, keys))  # loads the feature's tables
            return mean(endurance.measure_key_times(session, keys * 3))

    yield ScalingCase("`Engine.convert`", "clauses", 1, 50, SECONDS, measure_convert)
    features = {
        **{name: (settings, [*" ".join(keys), " "]) for name, (settings, keys) in FEATURES.items()},
        "markup": ({}, ["enter" if key == "\n" else key for key in MARKUP_KEYS]),
        "reconversion": ({}, [*"jintiantianqi ", "f6", "c-left", "down", " ", " "]),
    }
    for name, (settings, keys) in features.items():
        measure = partial(measure_keys, settings, keys)
        yield ScalingCase(f"`Session`, {name}", "characters", 10, 100_000, MS_PER_KEY, measure)


def list_convert_cases(inputs: BenchmarkInputs) -> Iterator[ScalingCase]:
    def build_lines(size: int) -> str:
        return "\n".join(inputs.get_clauses(size))

    build_prose = partial(inputs.get_pinyin_line, separator=", 12 ")
    build_technical_prose = partial(inputs.get_pinyin_line, separator=" `ls` node.js ")
    for name, options, size_unit, large_size, build_input in [
        ("lines", "", "clauses", 50, build_lines),
        ("traditional lines", "--script taiwan", "clauses", 50, build_lines),
        ("one run of keys", "", "keys", 1000, inputs.get_pinyin_line),
        ("one line of prose", "", "keys", 1000, build_prose),
        ("one line with tokens", "", "keys", 1000, build_technical_prose),
    ]:
        measure = partial(measure_command, f"convert {options}", build_input)
        yield ScalingCase(f"`ime convert`, {name}", size_unit, 5, large_size, SECONDS, measure)


def list_front_end_cases(inputs: BenchmarkInputs) -> Iterator[ScalingCase]:
    def measure_terminal_keys(command: list[str], home: Path, setup_keys: bytes = b"") -> float:
        is_proxy = "run" in command
        frame_end = terminals.PROXY_FRAME_END if is_proxy else terminals.PROMPT_TOOLKIT_FRAME_END
        timings = terminals.measure_keys(
            command, frame_end, home, MIXED_COMPOSITIONS, setup_keys=setup_keys
        )
        return median(timings.latencies_ms)

    def measure_editor(size: int, home: Path, separator: str = "\n") -> float:
        text = inputs.read_markdown(size) if separator else inputs.read_text(size)
        (home / "a.md").write_text(text.replace("\n", separator), encoding="utf-8")
        return measure_terminal_keys([*terminals.IME_COMMAND, "a.md"], home, CTRL_END)

    def measure_prompt(size: int, home: Path) -> float:
        text = inputs.read_text(size).replace("\n", "")
        return measure_terminal_keys([sys.executable, "-c", PROMPT_SCRIPT, text], home)

    def measure_proxy_keys(size: int, home: Path) -> float:
        (home / "a.txt").write_text(inputs.read_text(size), encoding="utf-8")
        return measure_terminal_keys([*terminals.IME_COMMAND, "run", "cat", "a.txt", "-"], home)

    def measure_proxy_output(size: int, home: Path) -> float:
        (home / "log").write_text(terminals.LOG_LINES["coloured"] * size, encoding="utf-8")
        return terminals.measure_run_seconds([*terminals.IME_COMMAND, "run", "cat", "log"], home)

    def measure_lsp(size: int, home: Path) -> float:
        return 1000 * median(editors.time_lsp(inputs.read_text(size), home, CLAUSES))

    def measure_serve(size: int, home: Path) -> float:
        return 1000 * median(editors.time_serve(home, MIXED_COMPOSITIONS, inputs.read_text(size)))

    def measure_desktop_server(size: int, home: Path) -> float:
        text, latencies = inputs.read_text(size), []
        with drivers.RpcClient(home, "--desktop") as client:
            for composition in MIXED_COMPOSITIONS:
                for index, key in enumerate(f"{composition} "):
                    params = {"keysym": ord(key), "surrounding_text": None if index else text}
                    time.sleep(editors.FRAME_GAP_SECONDS)
                    start_time = time.perf_counter()
                    client.call("process_key", context="a", field="text", **params)
                    latencies.append(time.perf_counter() - start_time)
        return 1000 * median(latencies)

    def measure_plugin(editor: str, size: int, home: Path) -> float:
        arguments = (*editors.EDITORS[editor], "a.md", inputs.read_markdown(size), home, CLAUSES)
        return 1000 * median(editors.time_editor(*arguments))

    for name, large_size, measure in [
        ("The editor", 100_000, measure_editor),
        ("The editor, one paragraph", 100_000, partial(measure_editor, separator="")),
        ("`PromptSession`", 50, measure_prompt),
        ("`ime run`", 100_000, measure_proxy_keys),
        ("`ime lsp`", 100_000, measure_lsp),
        ("`ime serve`", 10_000, measure_serve),
        ("`ime serve --desktop`", 400, measure_desktop_server),  # its clients send at most 4,000
        *((editor, 100_000, partial(measure_plugin, editor)) for editor in editors.EDITORS),
    ]:
        yield ScalingCase(name, "characters", 10, large_size, MS_PER_KEY, measure)
    yield ScalingCase("`ime run`, output", "lines", 10, 50_000, SECONDS, measure_proxy_output)
