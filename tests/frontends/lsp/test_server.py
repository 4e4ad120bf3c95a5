"""`ime lsp`, through its standard input and output."""

import pytest
from lsprotocol import converters, types
from support.documents import build_open_fence
from support.editor_drivers import LspClient, count_code_units, get_saved_rank, make_range


@pytest.fixture(scope="module")
def client(tmp_path_factory):
    with LspClient(tmp_path_factory.mktemp("home"), "--incognito") as client:
        yield client


def accept_third_item(client):
    """Open a document, run the command of its third completion, and return that item."""
    client.open("shiji")
    item = client.complete(0, 5)[2]
    client.call("workspace/executeCommand", **item["command"])
    return item


@pytest.mark.parametrize("requested_encoding", [None, "utf-8", "utf-32"])
def test_edit_covers_only_pinyin_in_negotiated_encoding(tmp_path, requested_encoding):
    encoding = requested_encoding or "utf-16"
    with LspClient(tmp_path, encodings=requested_encoding and [encoding]) as client:
        assert client.capabilities["positionEncoding"] == encoding
        for prefix in ("汉字", "😀𠀀", "[", ""):
            start = count_code_units(prefix, encoding)
            client.open(f"a\u2028b\x0cc\r\n{prefix}尾")
            client.replace_range(make_range(1, start, start), "nihao")
            expected = {"range": make_range(1, start, start + 5), "newText": "你好"}
            assert client.complete(1, start + 5)[0]["textEdit"] == expected


def test_document_sync_is_incremental(client):
    sync_kind = client.capabilities["textDocumentSync"]["change"]
    assert sync_kind == types.TextDocumentSyncKind.Incremental


def test_sort_text_preserves_ranking(client):
    client.open("nihao")
    items = client.complete(0, 5)
    assert items == sorted(items, key=lambda item: item["sortText"])


@pytest.mark.parametrize(
    ("prefix", "word_prefix"), [("汉字", "汉字"), ("😀𠀀", "𠀀"), ("[", ""), ("", "")]
)
def test_filter_text_matches_from_edit_start_and_word_start(client, prefix, word_prefix):
    client.open(f"{prefix}nihao")
    (filter_text,) = {item["filterText"] for item in client.complete(0, 99)}
    assert filter_text.startswith("nihao")
    assert f"{word_prefix}nihao" in filter_text


def test_positions_past_end_are_clamped(client):
    client.open("我们一起去看电\nying")
    line_break = {"start": {"line": 0, "character": 99}, "end": {"line": 1, "character": 0}}
    client.replace_range(line_break, "")
    assert client.complete(9, 0)[0]["label"] == "影"


def test_closed_document_has_no_completions(client):
    client.open("nihao")
    client.send_notification("textDocument/didClose", textDocument={"uri": client.uri})
    assert client.complete(0, 5) == []


def test_responses_round_trip_through_lsprotocol_types(client):
    converter = converters.get_converter()
    client.open("yi")
    for value, lsp_type in [
        (client.capabilities, types.ServerCapabilities),
        (client.complete(0, 2)[0], types.CompletionItem),
    ]:
        assert converter.unstructure(converter.structure(value, lsp_type)) == value


def test_unsupported_method_returns_method_not_found(client):
    assert client.send_request("textDocument/hover")["error"]["code"] == -32601


def test_malformed_request_returns_invalid_params(client):
    assert client.send_request("textDocument/completion", position=1)["error"]["code"] == -32602


def test_accept_command_ignores_malformed_arguments(client):
    assert client.call("workspace/executeCommand", command="ime.accept", arguments=["x"]) is None


@pytest.mark.parametrize(("is_shut_down", "exit_code"), [(True, 0), (False, 1)])
def test_exit_code_depends_on_shutdown(tmp_path, is_shut_down, exit_code):
    with LspClient(tmp_path) as client:
        if is_shut_down:
            client.call("shutdown")
        client.send_notification("exit")
        assert client.process.wait() == exit_code


def test_accepted_item_is_saved_in_profile(tmp_path):
    with LspClient(tmp_path) as client:
        item = accept_third_item(client)
    assert get_saved_rank(tmp_path, "shiji", item["textEdit"]["newText"]) < 2


def test_nothing_is_learned_from_sensitive_documents(tmp_path):
    with LspClient(tmp_path) as client:
        for client.uri in (
            "file:///dev/shm/pass.Xy12/abc-bank.txt",
            "file:///a/.env",
            "file:///a/secrets.yaml",
            "file:///a/S.GPG",
            "file:///a/%E5%AF%86%E7%A0%81.txt",  # 密码.txt
            "git:/a/.env?ref=HEAD",
        ):
            accept_third_item(client)
    assert not (tmp_path / "profile").exists()


def test_requests_outside_life_cycle_return_errors(tmp_path):
    with LspClient(tmp_path, initializes=False) as client:
        assert client.send_request("textDocument/completion")["error"]["code"] == -32002
        assert client.send_request("shutdown")["error"]["code"] == -32002
        client.call("initialize", capabilities={})
        assert client.send_request("initialize", capabilities={})["error"]["code"] == -32600
        client.call("shutdown")
        assert client.send_request("textDocument/completion")["error"]["code"] == -32600


@pytest.mark.parametrize(
    ("text", "column", "end", "expected"),
    [("hao()", 4, 5, "好（）"), ("hao(x", 4, 4, "好（"), ('你好""', 3, 4, "“”")],
)
def test_closing_key_that_editor_paired_is_converted_too(client, text, column, end, expected):
    client.open(text)
    edit = client.complete(0, column)[0]["textEdit"]
    assert (edit["range"]["end"]["character"], edit["newText"]) == (end, expected)


def test_snippet_leaves_cursor_between_pair(tmp_path):
    completion = {"completionItem": {"snippetSupport": True}}
    with LspClient(tmp_path, initializes=False) as client:
        client.call("initialize", capabilities={"textDocument": {"completion": completion}})
        client.open("hao()")
        item = client.complete(0, 4)[0]
        assert (item["insertTextFormat"], item["textEdit"]["newText"]) == (2, "好（$0）")


def test_long_code_block_has_no_completions_until_its_fence_is_deleted(client):
    text = build_open_fence(2000) + "main"
    last_line, fence_line = text.count("\n"), text.splitlines().index("```python")
    client.open(text, language="markdown")
    assert client.complete(last_line, 4) == []
    client.replace_range(make_range(fence_line, 0, 3), "")
    assert client.complete(last_line, 4)
