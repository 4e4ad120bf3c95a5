"""Fuzzing targets for the parsers. Invalid input may raise `ImeError`, and nothing else.

A target is a context manager. It takes a temporary directory, and yields a function that runs one
case from a seeded `random.Random`.
"""

import io
import json
from contextlib import contextmanager, suppress
from itertools import pairwise
from unittest.mock import patch

import numpy as np
from fuzzing.model_targets import MODEL_TARGETS, train_small_ngram
from fuzzing.mutations import mutate_bytes, mutate_json
from support.export_samples import (
    build_gboard_archive,
    build_microsoft_phrases,
    build_microsoft_words,
    build_text_replacements,
)
from support.sogou_samples import build_scel_dictionary

from ime import Config, Engine, ImeError
from ime.decoder import Models
from ime.frontends import jsonrpc
from ime.frontends.lsp.server import LanguageServer
from ime.frontends.pty.key_handler import PtyKeyHandler
from ime.frontends.pty.key_parser import KeyParser
from ime.frontends.pty.shared_screen import SharedScreen
from ime.frontends.rpc.methods import RpcMethods
from ime.frontends.rpc.server import serve_requests
from ime.key_bindings import DEFAULT_KEYS
from ime.models.embeddings.storage import load_vectors, save_vectors
from ime.models.ngram.files import load_model, save_model
from ime.models.taggers.conll import ConllColumns, is_conll_file, read_conll
from ime.models.taggers.datasets import build_word_dataset
from ime.models.taggers.loglinear import LogLinearConfig, train_loglinear
from ime.models.taggers.tagger import Tagger
from ime.profile.import_export import importing
from ime.profile.import_export.formats import IMPORT_FORMATS, read_dictionary
from ime.profile.import_export.readings import ReadingResolver
from ime.profile.storage.record_scanner import scan_records

TEXT_FRAGMENTS = [
    *("ni", "hao", "xian", "zh", "shuang", "lve", "ng", "iPad", "www.", "http:", "rq", "~/"),
    *"hvVa@ǎü好😀𠀀\0\ud800",
    *"'';.,:/_-=[]`\"0123459 \t\n",
]
KEY_NAMES = sorted({key for keys in DEFAULT_KEYS.values() for key in keys})
ESCAPE_SEQUENCES = [
    b"\x1b" + rest.encode()
    for rest in (
        *("", "[", "O", "]0;", "P1", "_G", "\\", "7", "8", "c", "[M", "[A", "[1;5C", "[3~", "[;u"),
        *("[200~", "[201~", "[97:65;2:3u", "[27;5;105~", "[?1049h", "[?1049l", "[2;99r", "[99H"),
        *("[6n", "[5;5R", "[8;24;80t", "[>4;2m", "[!p", "[2J", "[s", "[u", "[" + "9" * 70),
    )
]


def generate_text(rng, max_fragments):
    return "".join(rng.choices(TEXT_FRAGMENTS, k=rng.randint(0, max_fragments)))


@contextmanager
def fuzz_keys(directory):
    configs = [
        Config(prediction=True),
        Config(shuangpin="microsoft", fuzzy=["z/zh", "an/ang"], english_spacing=True),
    ]
    with (
        Engine(profile=directory, config=configs[0]) as full_pinyin,
        Engine(config=configs[1]) as shuangpin,
    ):

        def run_case(rng):
            engine = rng.choice([full_pinyin, shuangpin])
            text = generate_text(rng, rng.choice([3, 10, 30])) * rng.choice([1] * 9 + [12])
            for candidate in engine.convert(text, generate_text(rng, 5), rng.choice([1, 5, 300])):
                assert candidate.text and 0 < candidate.consumed <= len(text)
            session = engine.session(generate_text(rng, 5))
            for _ in range(12):
                for key in rng.choice([[rng.choice(KEY_NAMES)], generate_text(rng, 2)]):
                    view = session.press(key)
                    assert 0 <= view.cursor <= len(view.preedit)
            session.flush()
            assert not session.composing

        yield run_case


@contextmanager
def fuzz_arpa(directory):
    save_model(train_small_ngram(), directory / "valid.arpa")
    valid, path = (directory / "valid.arpa").read_bytes(), directory / "mutated.arpa"
    tokens = [
        *b"nan inf -inf 1e99 -1e999 9999 \\end\\ \\2-grams: <s> \0".split(),
        b"\n",
        b"\t",
        b" ",
    ]

    def run_case(rng):
        lines = valid.split(b"\n")
        for _ in range(rng.choice([1, 1, 3])):
            index = rng.randrange(len(lines))
            lines[index] = rng.choice([mutate_bytes(rng, lines[index], tokens), rng.choice(lines)])
        path.write_bytes(b"\n".join(lines))
        with suppress(ImeError):
            model = load_model(path)
            save_model(model, directory / "out.bin", rng.choice([None, 4]))
            save_model(model, directory / "out.arpa")

    yield run_case


def make_dictionary_case_runner(directory, generate_file):
    """`generate_file(rng)` returns a file name, its bytes, and a format name or None."""
    models = Models(reranker="none")
    resolver = ReadingResolver(models)

    def run_case(rng):
        name, data, format_name = generate_file(rng)
        (directory / name).write_bytes(data)
        with suppress(ImeError):
            importing.parse_rows(
                read_dictionary(directory / name, format_name, "utf-8").rows, resolver
            )

    return run_case


@contextmanager
def fuzz_scel(directory):
    valid = build_scel_dictionary(["xi", "wan", "lue"], [("郗婉", [0, 1]), ("略A", [2, 3])] * 3)

    def generate_file(rng):
        data = bytearray(mutate_bytes(rng, valid, start=0x1540))
        for offset in (0x5C, 0x60, 0x120):  # the header's counts and offset
            if rng.random() < 0.2:
                data[offset : offset + 4] = rng.choice([1, 0x1550, 2**32 - 1]).to_bytes(4, "little")
        return "a.scel", data, None

    yield make_dictionary_case_runner(directory, generate_file)


@contextmanager
def fuzz_binary_imports(directory):
    valid = [
        build_microsoft_phrases([("xw", "郗婉", 1), ("xy", "岫芽", 2)]),
        build_microsoft_words(["郗婉", "岫芽"]),
        build_text_replacements({"xw": "郗婉"}),
        build_text_replacements({"xw": "郗婉"}, is_binary=True),
        build_gboard_archive("xw\t郗婉\tzh-CN\n"),
    ]

    def generate_file(rng):
        data = rng.choice(valid)
        return "a.plist" if b"plist" in data else "a.dat", mutate_bytes(rng, data), None

    yield make_dictionary_case_runner(directory, generate_file)


@contextmanager
def fuzz_word_lists(directory):
    valid = [
        "---\nname: a\ncolumns: [text, code, weight]\n...\n郗婉\txi wan\t9\nT恤\tt xu\t1%\n",
        "xi wan \t郗婉\tc=9 d=1 t=2\n",
        "郗婉 xi'wan -1.5\n岫芽 xiu'ya 0\n",
        'yx,1=me\nsj,2="a\\nb"\n',
        'text,reading,count,keys,position\n郗婉,xi wan,3,,\n"\'=a\nb",,,yx,2\n',
        '郗婉\txi wan\t3\n# pin\tyx\t"a\\nb"\t2\n',
        "郗婉(xi|wan) 20\n",
        "xi'wan 郗婉 2, x'w 1\n",
        "xw=1,郗婉\n",
        ";; -*- a\nxi-wan 郗婉 希婉\n",
        "# Gboard Dictionary version:1\nxw\t郗婉\tzh-CN\n",
        "郗xi婉\n64位\n▲\tsan'jiao\n郗婉、岫芽\n",
        '词,拼音\n"郗婉","Xī wǎn","1,200"\n岫芽,xiuya,2\n',
    ]
    tokens = [token.encode() for token in (*'\t\n ",;.-%e9²٣#', "1e99", "9" * 5000, "...")]

    def generate_file(rng):
        data = mutate_bytes(rng, rng.choice(valid).encode(), tokens).decode(errors="ignore")
        return "a.txt", data.replace("\0", "").encode(), rng.choice([None, None, *IMPORT_FORMATS])

    yield make_dictionary_case_runner(directory, generate_file)


@contextmanager
def fuzz_foreign_vectors(directory):
    valid = [
        "3 2\n好 0.5 -1\n好#1 1e-3 2\n好#2 1 1\n".encode(),
        b"a 1 2 3\nb 4 5 6\n",
        b"2 2\na \0\0\x80?\0\0\0@\nb \0\0\0@\0\0\x80?\n",
        b"00\ta\t5\n01\tb\t3\n1\tc\t0\n",
    ]
    tokens = [b" ", b"\t", b"\n", b"0", b"#1", b"nan", b"1e38", b"9" * 20]

    def run_case(rng):
        (directory / "vectors").write_bytes(mutate_bytes(rng, rng.choice(valid), tokens))
        with suppress(ImeError), patch("os.fsync"), np.errstate(over="ignore"):
            save_vectors(load_vectors(directory / "vectors"), directory / "ours.bin")
            assert load_vectors(directory / "ours.bin").words

    yield run_case


@contextmanager
def fuzz_conll(directory):
    valid = [
        "张三\tB-PER\n在\tO\n\n北京\tB-LOC\n好\tO\n",
        'word,pos,tag\na,-,O\n",",V,B\n,,\nb,V,I\n',
        "# text = a\n1-2 du _\n1 de ADP\n2 le DET\n3 vin NOUN\n",
    ]
    tokens = [token.encode() for token in (*'\t\n ",;#-1²', "\n\n", "-DOCSTART-")]
    path = directory / "tagged.txt"

    def run_case(rng):
        data = mutate_bytes(rng, rng.choice(valid).encode(), tokens)
        path.write_text(data.decode(errors="ignore"), "utf-8")
        columns = rng.choice(
            [ConllColumns(), ConllColumns(), ConllColumns(predicate=2), ConllColumns(features=(2,))]
        )
        with suppress(ImeError):
            is_conll_file(path, "utf-8")
            sentences = read_conll(path, columns)
            dataset = build_word_dataset(sentences, columns)
            text = dataset.sequences, dataset.labels, dataset.templates
            table = train_loglinear(*text, LogLinearConfig(rng.random() < 0.5, 1, 0.1, 1))
            tags = Tagger("crf", dataset.labels, table, dataset.word_encoder).tag(sentences)
            assert [*map(len, tags)] == [len(sentence.words) for sentence in sentences]

    yield run_case


@contextmanager
def fuzz_profile_bytes(directory):
    with Engine(profile=directory) as engine:
        engine.learn(engine.convert("shijian")[2], missed=True, keys="shijian")
    valid = (directory / "profile.sqlite").read_bytes().replace(bytes(64), b"")
    yield lambda rng: scan_records(mutate_bytes(rng, valid))


@contextmanager
def fuzz_terminal(directory):
    engine = Engine(config=Config(reranker="none", keys={"toggle_mode": "c-\\"}))
    tokens = [*ESCAPE_SEQUENCES, b"ni ", b"\r", b"\a", "好".encode(), b"Password: "]

    def generate_chunks(rng):
        data = mutate_bytes(rng, b"".join(rng.choices(tokens, k=12)), tokens)
        boundaries = sorted(rng.choices(range(len(data) + 1), k=4))
        return [data[start:end] for start, end in pairwise([0, *boundaries, len(data)])]

    def run_case(rng):
        parser, screen = KeyParser(), SharedScreen(rng.randint(1, 30), rng.randint(1, 90))
        handler, typed, parsed_keys = (
            PtyKeyHandler(engine, screen, lambda: False),
            generate_chunks(rng),
            [],
        )
        for data, output in zip(typed, generate_chunks(rng), strict=True):
            screen.filter_output(output)
            handler.observe_output(output)
            parsed_keys += (pressed := parser.feed(data))
            for key in pressed:
                handler.handle_key(key)
            screen.draw_status_row(row := handler.render_status_row())
            assert "failed" not in row and handler.error_message is None
        screen.reset_child_modes()
        parsed_keys += parser.feed(b"\x1b[201~") + parser.flush()
        assert b"".join(key.data for key in parsed_keys) == b"".join(typed) + b"\x1b[201~"

    yield run_case


def generate_requests(rng, calls):
    """Yield the first (method, params) of `calls` and ten random ones, as JSON, some mutated."""
    for method, params in [calls[0], *rng.choices(calls, k=10)]:
        request = {"jsonrpc": "2.0", "id": 1, "method": method, "params": params}
        if rng.random() < 0.4:
            request["params"] = mutate_json(rng, params)
        data = json.dumps(mutate_json(rng, request) if rng.random() < 0.1 else request)
        yield (
            mutate_bytes(rng, data.encode(), [b"[" * 5000]) if rng.random() < 0.1 else data.encode()
        )


def assert_no_internal_error(output):
    assert b'"code":%d' % jsonrpc.INTERNAL_ERROR not in output.getvalue()


@contextmanager
def fuzz_json_rpc(directory):
    engine, session = Engine(config=Config(reranker="none")), {"session": 1}
    calls = [
        ("open", {"context": "你", "mode": "chinese"}),
        *(("press", session | {"key": key, "place": "string", "width": 20}) for key in 'nih "'),
        ("select", session | {"index": 1, "width": 3}),
        ("candidates", session | {"limit": 9}),
        ("flush", session | {"convert": False}),
        ("reset", session | {"context": "a"}),
        ("convert", {"keys": "ni hao", "context": "", "limit": 2}),
        ("rewrite", {"text": " nihao "}),
    ]

    def run_case(rng):
        source, output = io.BytesIO(b"\n".join(generate_requests(rng, calls))), io.BytesIO()
        methods = RpcMethods(engine)
        serve_requests(methods.get_method_table(), source, output, methods.read_ahead)
        assert_no_internal_error(output)
        for line in output.getvalue().splitlines():
            json.loads(line)

    yield run_case


@contextmanager
def fuzz_lsp(directory):
    engine, position = Engine(config=Config(reranker="none")), {"line": 1, "character": 4}
    document = {"textDocument": {"uri": "a", "text": "😀\r\n𠀀nihao"}}
    changes = [{"range": {"start": position, "end": position}, "text": "你"}, {"text": "\n\nni"}]
    calls = [
        ("textDocument/didOpen", document),
        ("initialize", {"capabilities": {"general": {"positionEncodings": ["utf-8"]}}}),
        *(("textDocument/didChange", document | {"contentChanges": [each]}) for each in changes),
        *[("textDocument/completion", document | {"position": position})] * 3,
        ("workspace/executeCommand", {"command": "ime.accept", "arguments": [0, 1]}),
    ]

    def run_case(rng):
        data = b"".join(
            b"Content-Length: %d\r\n\r\n%b" % (len(body), body)
            for body in generate_requests(rng, calls)
        )
        output = io.BytesIO()
        with suppress(ImeError):
            LanguageServer(engine, output).run(
                io.BytesIO(rng.choice([data, mutate_bytes(rng, data)]))
            )
        assert_no_internal_error(output)

    yield run_case


TARGETS = {
    "keys": fuzz_keys,
    "arpa": fuzz_arpa,
    "scel": fuzz_scel,
    "word_lists": fuzz_word_lists,
    "binary_imports": fuzz_binary_imports,
    "foreign_vectors": fuzz_foreign_vectors,
    "conll": fuzz_conll,
    "profile_bytes": fuzz_profile_bytes,
    "terminal": fuzz_terminal,
    "json_rpc": fuzz_json_rpc,
    "lsp": fuzz_lsp,
    **MODEL_TARGETS,
}
