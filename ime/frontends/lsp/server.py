"""The language server: it tracks open documents and responds to completion requests."""

import re
import sys
from collections.abc import Callable
from string import ascii_letters
from typing import Any, BinaryIO

from ime.decoder import MAX_KEYS
from ime.decoder.converter import MAX_CONTEXT_LENGTH
from ime.engine import Engine
from ime.files.sensitive import is_sensitive_path
from ime.frontends import jsonrpc
from ime.frontends.display_text import escape_controls
from ime.frontends.jsonrpc import JsonObject
from ime.frontends.lsp.acceptance import AcceptanceTracker
from ime.frontends.lsp.completion import (
    MAX_COMPLETION_ITEMS,
    PUNCTUATION_KEYS,
    CompletionList,
    compute_completions,
    get_closing_mark,
    is_paired_key,
)
from ime.frontends.lsp.document import POSITION_ENCODINGS, Position, TextDocument
from ime.frontends.lsp.messages import (
    get_field,
    parse_position,
    parse_uri_path,
    read_message_bodies,
    serialize_position,
    write_message,
)
from ime.translation import translate

ACCEPT_COMMAND = "ime.accept"
# Characters read before the cursor. This leaves a full context before the longest input, so the
# context is constant while the input grows and the decoder can reuse its state.
_LOOK_BACK_LENGTH = MAX_CONTEXT_LENGTH + MAX_KEYS + 2
# Values of LSP enumerations. Items are of kind Value because some clients hide kind Text.
_COMPLETION_ITEM_KIND_VALUE = 12
_TEXT_DOCUMENT_SYNC_INCREMENTAL = 2
_MESSAGE_TYPE_WARNING = 2
_INSERT_TEXT_FORMAT_SNIPPET = 2
_SORT_TEXTS = [f"{index:02}" for index in range(MAX_COMPLETION_ITEMS)]
_WORD_CHARACTERS = re.compile(r"\w*")
_SERVER_NOT_INITIALIZED = -32002


class _LifecycleHandlers(dict[str, Callable[[Any], Any]]):
    """The methods that are valid in one state of the server. Any other gets the given error."""

    def __init__(self, handlers: jsonrpc.MethodHandlers, code: int, message: str) -> None:
        super().__init__(handlers)
        self._code, self._message = code, message

    def __missing__(self, method: str) -> Callable[[Any], Any]:
        raise jsonrpc.RpcError(self._code, f"{method} {self._message}")


class LanguageServer:
    def __init__(self, engine: Engine, output_stream: BinaryIO) -> None:
        self._engine, self._output_stream = engine, output_stream
        self._documents: dict[str, TextDocument] = {}  # by URI
        self._tracker = AcceptanceTracker(engine)
        self._position_encoding = "utf-16"
        self._client_supports_snippets = False
        self._handlers: jsonrpc.MethodHandlers = _LifecycleHandlers(
            {"initialize": self._handle_initialize, "exit": lambda _: sys.exit(1)},
            _SERVER_NOT_INITIALIZED,
            "came before initialize",
        )

    def run(self, input_stream: BinaryIO) -> None:
        """Serve until the input ends. The client's `exit` notification raises `SystemExit`."""
        try:
            for body in read_message_bodies(input_stream):
                if response := jsonrpc.handle_message(body, self._handlers):
                    write_message(self._output_stream, response)
        finally:
            self._tracker.close_site()

    def _handle_initialize(self, params: Any) -> JsonObject:
        self._handlers = {
            "initialize": _reject_second_initialize,
            "textDocument/didOpen": self._handle_open,
            "textDocument/didChange": self._handle_change,
            "textDocument/didSave": lambda _: self._tracker.close_site(),
            "textDocument/didClose": self._handle_close,
            "textDocument/completion": self._handle_completion,
            "workspace/executeCommand": self._handle_command,
            "shutdown": self._handle_shutdown,
            "exit": lambda _: sys.exit(1),
        }
        client_encodings = get_field(params, "capabilities.general.positionEncodings", list, [])
        supported = (name for name in client_encodings if name in tuple(POSITION_ENCODINGS))
        self._position_encoding = next(supported, "utf-16")
        snippet_support_path = "capabilities.textDocument.completion.completionItem.snippetSupport"
        self._client_supports_snippets = get_field(params, snippet_support_path, bool, False)
        sync = {"openClose": True, "change": _TEXT_DOCUMENT_SYNC_INCREMENTAL, "save": True}
        trigger_characters = [*ascii_letters, *"'123456789", *PUNCTUATION_KEYS]
        capabilities = {
            "positionEncoding": self._position_encoding,
            "textDocumentSync": sync,
            "completionProvider": {"triggerCharacters": trigger_characters},
            "executeCommandProvider": {"commands": [ACCEPT_COMMAND]},
        }
        return {"capabilities": capabilities, "serverInfo": {"name": "ime"}}

    def _handle_shutdown(self, _: Any) -> None:
        """Save the profile before responding, because some clients then kill the server."""
        self._handlers = _LifecycleHandlers(
            {"exit": lambda _: sys.exit(0)}, jsonrpc.INVALID_REQUEST, "came after shutdown"
        )
        self._tracker.close_site()
        self._engine.profile.flush()

    def _handle_open(self, params: Any) -> None:
        uri, text = _get_uri(params), get_field(params, "textDocument.text", str)
        path = parse_uri_path(uri)
        language = get_field(params, "textDocument.languageId", str, "")
        syntax = path if language in ("", "plaintext") else language
        self._documents[uri] = TextDocument(
            text, self._position_encoding, is_sensitive_path(path), syntax
        )

    def _handle_change(self, params: Any) -> None:
        if document := self._documents.get(_get_uri(params)):
            for change in get_field(params, "contentChanges", list):
                text = get_field(change, "text", str)
                if change.get("range") is None:
                    document.replace_all(text)
                else:
                    start = parse_position(change, "range.start")
                    end = parse_position(change, "range.end")
                    self._tracker.observe_pending_edit(document, start, end)
                    document.replace_range(start, end, text)
            self._tracker.observe_applied_edits(document)

    def _handle_close(self, params: Any) -> None:
        self._tracker.close_site()
        self._documents.pop(_get_uri(params), None)

    def _handle_command(self, params: Any) -> None:
        match get_field(params, "arguments", list, []):
            case int(list_id), int(index) if get_field(params, "command", str) == ACCEPT_COMMAND:
                self._tracker.accept_item(list_id, index)

    def _handle_completion(self, params: Any) -> JsonObject:
        """Respond with a list marked incomplete, so that the client requests one at every key."""
        if notice := self._engine.notices.take():
            message = {"type": _MESSAGE_TYPE_WARNING, "message": translate(notice)}
            notification = {"jsonrpc": "2.0", "method": "window/showMessage", "params": message}
            write_message(self._output_stream, notification)
        document = self._documents.get(_get_uri(params))
        items = self._build_items(document, parse_position(params, "position")) if document else []
        return {"isIncomplete": True, "items": items}

    def _build_items(self, document: TextDocument, position: Position) -> list[JsonObject]:
        cursor = document.clamp_position(position)
        self._tracker.close_completed_site()
        text_before_cursor = document.get_text_before(cursor, _LOOK_BACK_LENGTH)
        completions = compute_completions(
            self._engine, text_before_cursor, document.get_surrounding_text(cursor), document.syntax
        )
        start = Position(cursor.line, cursor.column - len(completions.typed_text))
        list_id = self._tracker.register_list(document, start, completions)
        filter_text = _build_filter_text(completions)
        edit_range = {"start": serialize_position(start), "end": serialize_position(cursor)}
        items = [
            {
                "label": escape_controls(item.label),
                "detail": item.candidate.comment if item.candidate else "",
                "kind": _COMPLETION_ITEM_KIND_VALUE,
                "filterText": filter_text,
                "sortText": _SORT_TEXTS[index],
                "preselect": index == 0,
                "textEdit": {"range": edit_range, "newText": item.new_text},
                "command": {
                    "title": "Learn",
                    "command": ACCEPT_COMMAND,
                    "arguments": [list_id, index],
                },
            }
            for index, item in enumerate(completions.items)
        ]
        if is_paired_key(completions.typed_text[-1:], document.get_text_after(cursor, 1)):
            for item in items:
                self._replace_closing_key(item, start, cursor)
        return items

    def _replace_closing_key(self, item: JsonObject, start: Position, cursor: Position) -> None:
        """If `item` converts an opening key, make it convert the closing key at `cursor` too."""
        text = item["textEdit"]["newText"]
        if not (closing_mark := get_closing_mark(text[-1:])):
            return
        if self._client_supports_snippets:  # leaves the cursor between the pair
            text = re.sub(r"[$}\\]", r"\\\g<0>", text) + "$0"
            item["insertTextFormat"] = _INSERT_TEXT_FORMAT_SNIPPET
        end = Position(cursor.line, cursor.column + 1)
        edit_range = {"start": serialize_position(start), "end": serialize_position(end)}
        item["textEdit"] = {"range": edit_range, "newText": text + closing_mark}


def _reject_second_initialize(_: Any) -> None:
    raise jsonrpc.RpcError(jsonrpc.INVALID_REQUEST, "initialize may be sent only once")


def _get_uri(params: Any) -> str:
    return get_field(params, "textDocument.uri", str)


def _build_filter_text(completions: CompletionList) -> str:
    """Return a `filterText` that no client filters out.

    Clients hide items that do not match the typed text. Some measure that text from the start of
    the edit, and others from the start of the word, including hanzi. The result contains both.
    """
    typed_text = completions.typed_text
    match = _WORD_CHARACTERS.match(completions.context[::-1])
    word_prefix = match[0][::-1] if match else ""
    return f"{typed_text} {word_prefix}{typed_text}" if word_prefix else typed_text
