"""Line-delimited JSON-RPC, with parameters validated against each method's type annotations."""

from collections.abc import Callable, Iterator, Mapping
from inspect import Parameter, signature
from typing import Any, BinaryIO

from ime.errors import ImeError
from ime.frontends import jsonrpc
from ime.frontends.jsonrpc import JsonObject

MAX_MESSAGE_BYTES = 1 << 20
_TYPE_DESCRIPTIONS = {str: "a string", int: "an integer", bool: "true or false", dict: "an object"}


def serve_requests(
    methods: Mapping[str, Callable[..., Any]],
    input_stream: BinaryIO,
    output_stream: BinaryIO,
    on_idle: Callable[[], None],
) -> None:
    """Respond to requests in order until the input ends. Call `on_idle` after each response.

    The parameters of `methods` must be annotated `str`, `int`, `bool` or `JsonObject | None`.
    The others may have `| None` too.
    """
    handlers = {name: _make_handler(method) for name, method in methods.items()}
    for line in _read_lines(input_stream):
        response: JsonObject | list[JsonObject] | None = None
        if len(line) > MAX_MESSAGE_BYTES:
            message = f"the line is longer than the limit of {MAX_MESSAGE_BYTES} bytes"
            response = jsonrpc.make_error_response(None, jsonrpc.INVALID_REQUEST, message)
        elif not line.isspace():
            response = jsonrpc.handle_message(line, handlers)
        if response:
            output_stream.write(jsonrpc.encode_message(response) + b"\n")
            output_stream.flush()
            on_idle()


def _make_handler(method: Callable[..., Any]) -> Callable[[object], Any]:
    parameters = signature(method).parameters
    types = {name: _get_json_type(each.annotation) for name, each in parameters.items()}
    required_names = [name for name, each in parameters.items() if each.default is Parameter.empty]
    return lambda params: method(**_validate_params(params, types, required_names))


def _get_json_type(annotation: Any) -> type:
    """Return the type that `json` decodes a value of `annotation` to, ignoring `| None`."""
    value_type = getattr(annotation, "__args__", [annotation])[0]
    return dict if value_type is JsonObject else value_type


def _read_lines(stream: BinaryIO) -> Iterator[bytes]:
    """Yield each line, truncated to `MAX_MESSAGE_BYTES + 1` bytes."""
    while line := stream.readline(MAX_MESSAGE_BYTES + 1):
        yield line
        while line and not line.endswith(b"\n"):
            line = stream.readline(MAX_MESSAGE_BYTES)


def _validate_params(
    params: object, types: Mapping[str, type], required_names: list[str]
) -> JsonObject:
    """Return the keyword arguments for a request's `params`, or raise `ImeError`.

    Null counts as an omitted parameter. A lone surrogate in a string becomes "?".
    """
    if params is None or params == []:  # some encoders write an empty object as an array
        params = {}
    if not isinstance(params, dict):
        raise ImeError("params must be an object")
    arguments: JsonObject = {}
    for name, value in params.items():
        if (expected_type := types.get(name)) is None:
            raise ImeError(f"there is no parameter {name!r}: choose from {', '.join(types)}")
        if type(value) is expected_type:
            arguments[name] = (
                value.encode(errors="replace").decode() if isinstance(value, str) else value
            )
        elif expected_type is dict and value == []:
            arguments[name] = {}
        elif value is not None:
            raise ImeError(f"{name} must be {_TYPE_DESCRIPTIONS[expected_type]}")
    for name in required_names:
        if name not in arguments:
            raise ImeError(f"{name} must be {_TYPE_DESCRIPTIONS[types[name]]}")
    return arguments
