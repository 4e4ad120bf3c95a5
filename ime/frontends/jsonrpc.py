"""JSON-RPC 2.0 dispatch, independent of message framing. An invalid request never ends a server."""

import json
import math
import traceback
from collections.abc import Callable, Mapping
from typing import Any

from ime.errors import ImeError

PARSE_ERROR = -32700
INVALID_REQUEST = -32600
METHOD_NOT_FOUND = -32601
INVALID_PARAMS = -32602
INTERNAL_ERROR = -32603
_MAX_ERROR_MESSAGE_LENGTH = 500
_ENCODER = json.JSONEncoder(ensure_ascii=False, check_circular=False, separators=(",", ":"))

type JsonObject = dict[str, Any]
# {method name: function of the request's `params`}. An `ImeError` is reported as INVALID_PARAMS.
type MethodHandlers = Mapping[str, Callable[[Any], Any]]


class RpcError(Exception):
    """Raised by a handler, or by its lookup, to respond with the error `code`."""

    def __init__(self, code: int, message: str) -> None:
        super().__init__(message)
        self.code = code


def handle_message(data: bytes, handlers: MethodHandlers) -> JsonObject | list[JsonObject] | None:
    """Run the request or batch in `data`. Return the response, or None for notifications."""
    try:
        # The context comes from an editor's buffer, which may contain invalid UTF-8.
        message = json.loads(data.decode(errors="replace").removeprefix("\ufeff"))
    except (ValueError, RecursionError) as error:
        return make_error_response(None, PARSE_ERROR, f"the message is not JSON: {error}")
    if isinstance(message, list) and message:
        responses = (_handle_request(request, handlers) for request in message)
        return [response for response in responses if response] or None
    return _handle_request(message, handlers)


def encode_message(message: JsonObject | list[JsonObject]) -> bytes:
    """Return `message` as one line of UTF-8 JSON, without a line break."""
    text = _ENCODER.encode(message)
    return text.encode(errors="backslashreplace")  # a lone surrogate becomes a JSON escape


def make_error_response(request_id: object, code: int, message: str) -> JsonObject:
    error = {"code": code, "message": message[:_MAX_ERROR_MESSAGE_LENGTH]}
    return {"jsonrpc": "2.0", "id": request_id, "error": error}


def _handle_request(request: object, handlers: MethodHandlers) -> JsonObject | None:
    if not isinstance(request, dict) or not _is_valid_id(request.get("id")):
        message = "a request must be an object whose id is a string, a finite number or null"
        return make_error_response(None, INVALID_REQUEST, message)
    request_id, method = request.get("id"), request.get("method")
    if request.get("jsonrpc") != "2.0" or not isinstance(method, str):
        message = 'a request must have "jsonrpc": "2.0" and a string as "method"'
        return make_error_response(request_id, INVALID_REQUEST, message)
    response = _call_method(request_id, method, request.get("params"), handlers)
    return response if "id" in request else None


def _call_method(
    request_id: object, method: str, params: object, handlers: MethodHandlers
) -> JsonObject:
    try:
        handler = handlers[method]
    except KeyError:
        message = f"there is no method {method!r}: choose from {', '.join(handlers)}"
        return make_error_response(request_id, METHOD_NOT_FOUND, message)
    except RpcError as error:
        return make_error_response(request_id, error.code, str(error))
    try:
        return {"jsonrpc": "2.0", "id": request_id, "result": handler(params)}
    except RpcError as error:
        return make_error_response(request_id, error.code, str(error))
    except ImeError as error:
        return make_error_response(request_id, INVALID_PARAMS, str(error))
    except Exception as error:
        traceback.print_exc()
        return make_error_response(request_id, INTERNAL_ERROR, f"{method} failed: {error!r}")


def _is_valid_id(value: object) -> bool:
    return math.isfinite(value) if type(value) is float else type(value) in (int, str, type(None))
