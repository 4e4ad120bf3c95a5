"""`ime serve`, through its standard input and output."""

import json
import signal

import pytest
from support.editor_drivers import RpcClient, get_saved_rank
from wcwidth import wcswidth

from ime import Engine
from ime.frontends.desktop_activity import mark_desktop_typing
from ime.frontends.rpc.methods import RpcMethods
from ime.frontends.rpc.server import MAX_MESSAGE_BYTES


@pytest.fixture(scope="module")
def client(tmp_path_factory):
    with RpcClient(tmp_path_factory.mktemp("home"), "--incognito") as client:
        yield client


@pytest.fixture
def session(client):
    session_id = client.call("open")["session"]
    yield session_id
    client.call("close", session=session_id)


def get_texts(candidates):
    return [candidate["text"] for candidate in candidates]


def encode_request(method, params):
    return json.dumps({"jsonrpc": "2.0", "id": 7, "method": method, "params": params}).encode()


def test_sessions_are_independent(client, session):
    other_session = client.call("open", context="看电")["session"]
    client.type(session, "nih")
    assert client.type(other_session, "ying")["candidates"][0]["text"] == "影"
    assert client.type(session, "ao ")["commit"] == "你好"
    client.call("close", session=other_session)


def test_candidates_match_python_api(client, session):
    view = client.type(session, "nihao")
    expected = [candidate.text for candidate in Engine().convert("nihao", limit=30)]
    assert get_texts(view["candidates"]) == expected[:5]
    assert get_texts(client.call("candidates", session=session, limit=30)) == expected


def test_select_commits_candidate(client, session):
    client.type(session, "nihao")
    assert client.call("select", session=session, index=0)["commit"] == "你好"


def test_flush_without_convert_commits_letters(client, session):
    client.type(session, "ying")
    assert client.call("flush", session=session, convert=False)["commit"] == "ying"


def test_english_mode_leaves_letters_unhandled(client, session):
    assert client.call("set_mode", session=session, mode="english")["mode"] == "english"
    assert not client.type(session, "a")["handled"]


def test_closed_session_is_rejected(client):
    session_id = client.call("open")["session"]
    client.call("close", session=session_id)
    assert "no session" in client.send_request("cancel", session=session_id)["error"]["message"]


def test_rows_fit_requested_width(client, session):
    view = client.type(session, "womenyiqiqukandianying", width=20)
    for row in view["preedit_row"], view["candidate_row"]:
        assert 0 < wcswidth("".join(text for _, text in row)) <= 20


def test_convert_needs_no_session(client):
    assert get_texts(client.call("convert", keys="nihao", limit=1)) == ["你好"]


@pytest.mark.parametrize(
    ("text", "expected"),
    [("\t nihao, shijie ", "\t 你好，世界 "), ("", ""), ("  ", "  "), ("汉字", "汉字")],
)
def test_rewrite_changes_only_pinyin(client, text, expected):
    assert client.call("rewrite", text=text) == expected


INVALID_REQUESTS = {
    "not JSON": (b"nihao", -32700),
    "not UTF-8": (b"\xff\xfe{", -32700),
    "too deep": (b"[" * 100_000, -32700),
    "too long": (b'"' + b"a" * 3 * MAX_MESSAGE_BYTES + b'"', -32600),
    "no object": (b"3", -32600),
    "empty batch": (b"[]", -32600),
    "no version": (b'{"id": 1, "method": "open"}', -32600),
    "bad id": (b'{"jsonrpc": "2.0", "id": NaN, "method": "open"}', -32600),
    "no such method": (encode_request("_get_session", {}), -32601),
    "by position": (encode_request("convert", ["nihao"]), -32602),
    "missing": (encode_request("convert", {}), -32602),
    "unknown": (encode_request("convert", {"keys": "a", "\ud800": 1}), -32602),
    "wrong type": (encode_request("convert", {"keys": "a", "limit": True}), -32602),
    "out of range": (encode_request("convert", {"keys": "a", "limit": 10**30}), -32602),
    "long text": (encode_request("rewrite", {"text": "a" * 10_001}), -32602),
    "wrong mode": (encode_request("open", {"mode": "french"}), -32602),
}


@pytest.mark.parametrize("name", INVALID_REQUESTS)
def test_invalid_request_returns_error_and_keeps_composition(client, session, name):
    line, error_code = INVALID_REQUESTS[name]
    client.type(session, "ni")
    client.write_message(line)
    assert client.read_message()["error"]["code"] == error_code
    assert client.type(session, "hao ")["commit"] == "你好"


def test_notifications_and_blank_lines_get_no_response(client, session):
    client.send_notification("press", session=session, key="w", context="\ud83d")
    client.send_notification("no such method")
    client.write_message(b"\r")
    assert client.type(session, "o")["preedit"] == "wo"


def test_batch_with_byte_order_mark_gets_response_per_request(client, session):
    press = encode_request("press", {"session": session, "key": "o", "context": None})
    client.write_message(b"\xef\xbb\xbf[%b, 1, %b]\r" % (press, encode_request("describe", [])))
    view, invalid, description = client.read_message()
    assert view["result"]["preedit"] == "o"
    assert invalid["error"]["code"] == -32600
    assert description["result"]["protocol"] == 1


def test_open_fails_at_session_limit(client):
    limit = client.call("describe")["limits"]["sessions"]
    session_ids = [client.call("open")["session"] for _ in range(limit)]
    assert f"at most {limit} sessions" in client.send_request("open")["error"]["message"]
    for session_id in session_ids:
        client.call("close", session=session_id)


@pytest.mark.parametrize("stop_signal", [None, signal.SIGTERM, signal.SIGHUP])
def test_profile_is_saved_at_end_of_input_or_signal(tmp_path, stop_signal):
    with RpcClient(tmp_path) as client:
        text = client.type(client.call("open")["session"], "shiji3")["commit"]
        if stop_signal:
            client.process.send_signal(stop_signal)
            client.process.wait()
    assert client.process.returncode == 0
    assert get_saved_rank(tmp_path, "shiji", text) < 2


@pytest.mark.parametrize(
    ("params", "is_learned"),
    [
        ({"path": "/home/a/notes.md"}, True),
        ({"path": "/home/a/notes.md", "private": True}, False),
        ({"path": "/home/a/.env"}, False),
        ({"path": "/home/a/secrets.yaml"}, False),
        ({"path": "/home/a/S.GPG"}, False),
    ],
)
def test_commit_is_learned_unless_first_key_is_private_or_sensitive(tmp_path, params, is_learned):
    with Engine(profile=tmp_path / "profile") as engine:
        methods = RpcMethods(engine)
        session_id = methods.open()["session"]
        methods.press(session_id, "s", **params)
        text = [methods.press(session_id, key) for key in "hiji3"][-1]["commit"]
    assert (get_saved_rank(tmp_path, "shiji", text) < 2) == is_learned


def test_added_word_is_listed_and_typable_until_forgotten(tmp_path):
    word = {"text": "栗晓翊", "reading": "li xiao yi"}
    with RpcClient(tmp_path) as client:
        session = client.call("open")["session"]
        assert client.call("list_words") == []
        assert client.call("add_word", text=word["text"]) == word
        (listed_word,) = client.call("list_words", pattern="xiaoyi")
        assert listed_word.items() >= {**word, "source": "added"}.items()
        assert client.call("list_words", offset=1) == []
        assert word["text"] in get_texts(client.type(session, "lixiaoyi")["candidates"])
        client.call("cancel", session=session)
        assert client.call("forget_word", text=word["text"])["found"]
        assert client.call("list_words") == []
        assert word["text"] not in get_texts(client.type(session, "lixiaoyi")["candidates"])


@pytest.mark.parametrize(
    ("method", "params", "message"),
    [
        ("add_word", {"text": "栗晓翊"}, "incognito is on"),
        ("forget_word", {"text": "你好"}, "incognito is on"),
        ("add_word", {"text": "栗晓翊", "reading": "li"}, "cannot use '栗晓翊'"),
        ("forget_word", {"text": " "}, "text cannot be empty"),
        ("list_words", {"offset": -1}, "offset cannot be -1"),
    ],
)
def test_word_method_reports_cause_of_refusal(client, method, params, message):
    assert message in client.send_request(method, **params)["error"]["message"]


def test_settings_apply_to_one_session_only(client, session):
    settings = {"script": "traditional", "page_size": 2, "vertical": True}
    other_session = client.call("open", settings=settings)["session"]
    client.type(other_session, "diann")
    view = client.call("press", session=other_session, key="a", width=40)
    assert [row[0][1].split()[0] for row in view["candidate_rows"]] == ["1", "2"]
    assert client.type(other_session, "o ")["commit"] == "電腦"
    assert client.type(session, "diannao ")["commit"] == "电脑"
    client.call("close", session=other_session)


@pytest.mark.parametrize(
    ("settings", "message"),
    [({"size": 1}, "no setting 'size'"), ({"page_size": 0}, "cannot be 0"), (1, "an object")],
)
def test_invalid_settings_are_an_error(client, settings, message):
    assert message in client.send_request("open", settings=settings)["error"]["message"]


@pytest.mark.parametrize("place", ["text", "code"])
def test_unknown_key_name_is_an_error(client, session, place):
    response = client.send_request("press", session=session, key="Enter", place=place)
    assert "'Enter'" in response["error"]["message"]


def test_page_holds_only_candidates_that_fit_width(client, session):
    client.type(session, "shiji")
    view = client.call("press", session=session, key="end", width=20)
    assert len(view["candidates"]) == 2
    assert client.call("press", session=session, key="=", width=20)["page_start"] == 2


def test_cancelling_reconversion_commits_original_text(client, session):
    assert client.call("reconvert", session=session, text="世纪")["preedit"]
    assert client.call("cancel", session=session)["commit"] == "世纪"


def test_reconvert_leaves_other_text_unhandled(client, session):
    view = client.call("reconvert", session=session, text="plain")
    assert (view["handled"], view["commit"], view["preedit"]) == (False, "", "")


def test_output_of_desktop_engine_is_unhandled(monkeypatch, tmp_path):
    monkeypatch.setenv("XDG_RUNTIME_DIR", str(tmp_path))
    monkeypatch.setattr("ime.frontends.desktop_activity.MAX_DELIVERY_SECONDS", 600)
    methods = RpcMethods(Engine())
    mark_desktop_typing()
    assert not methods.press(methods.open()["session"], "n")["handled"]
