"""Measures the time from a key to its candidates, through the real IBus and fcitx5 daemons.

A D-Bus client sends each key as an application does, and stops the clock when it has received the
candidate list. Drawing is not included. Each engine runs with its default settings and a new
profile. It needs the `test` extra, the Debian packages of tests/support/desktop_session.py, and
ibus-libpinyin and fcitx5-pinyin.
"""

import argparse
import sys
import time
from pathlib import Path

sys.path.insert(0, str(Path(__file__).parents[1] / "tests"))

import key_latency
from support.desktop_client import create_client
from support.desktop_session import DesktopSession
from support.waiting import wait_until

CLAUSES = [
    "zuotianwanshangxialeyichangdayu",
    "qingbazheduandaimazaijianchayibian",
    "haode",
    "womenxiagexingqizaitaolunzhegefangan",
    "ruguoceshimeiyoutongguojiubuyaohebing",
    "jintiantianqizhenhao",
    "womenyiqiqugongyuansanbuba",
    "zhegewentiwoyijingxianglehenjiu",
    "qingzaixiawusandianzhiqianbabaogaofageiwo",
    "ruguomingtianxiayubisaijiuhuituichidaoxiagexingqi",
]
# {row label: (framework, engine name)}
ENGINES = {
    "ime on IBus": ("ibus", "ime"),
    "ibus-libpinyin": ("ibus", "libpinyin"),
    "ime on fcitx5": ("fcitx5", "ime"),
    "fcitx5-pinyin": ("fcitx5", "pinyin"),
}
ESCAPE_KEYSYM = 0xFF1B
KEY_INTERVAL_SECONDS = 0.03
WARM_UP_SECONDS = 3.0  # for models that load in the background


def measure_engine(framework: str, engine_name: str, round_count: int) -> list[float]:
    """Return the latency of each letter in milliseconds."""
    with DesktopSession(framework) as session:
        session.start_display()
        if engine_name == "ime":
            session.run_ime("desktop", "install", framework)
        session.start_daemon(engine_name, has_panel=False)
        if framework == "ibus":
            session.select_ibus_engine(engine_name)
        client = create_client(session)
        wait_until(lambda: client.send_key(ord("a")), pause=client.process_signals)
        client.send_key(ESCAPE_KEYSYM)
        client.process_signals(WARM_UP_SECONDS)
        latencies = []
        for clause in CLAUSES * round_count:
            for letter in clause:
                start_time = time.perf_counter()
                client.send_key(ord(letter))
                wait_until(
                    lambda since=start_time: client.candidates_time > since,
                    pause=client.process_signals,
                )
                latencies.append(1000 * (client.candidates_time - start_time))
                client.send_key(ord(letter), is_release=True)
                client.process_signals(KEY_INTERVAL_SECONDS)
            client.type_text(" ")
            client.send_key(ESCAPE_KEYSYM)  # in case the first candidate did not cover all keys
            client.process_signals(KEY_INTERVAL_SECONDS)
        return latencies


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--rounds", type=int, default=3, help="times to type the clauses")
    parser.add_argument("--engine", action="append", choices=ENGINES, help="default: all")
    options = parser.parse_args()
    key_latency.print_header()
    for label in options.engine or ENGINES:
        framework, engine_name = ENGINES[label]
        latencies_ms, engine_ms = measure_engine(framework, engine_name, options.rounds), []
        if engine_name == "ime":
            clauses = CLAUSES * options.rounds
            engine_ms = key_latency.measure_engine_keys(clauses, "", KEY_INTERVAL_SECONDS)
        key_latency.print_row(label, latencies_ms, engine_ms)


if __name__ == "__main__":
    main()
