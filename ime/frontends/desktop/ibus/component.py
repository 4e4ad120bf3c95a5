"""The connection to the IBus daemon, and the factory from which it requests engines."""

import asyncio
from collections.abc import Sequence
from contextlib import suppress
from functools import partial
from itertools import count

from dbus_fast import DBusFastError, Message, MessageType, NameFlag, Variant
from dbus_fast.aio import MessageBus

from ime.errors import ImeError
from ime.frontends.desktop.ibus.daemon import get_daemon_address
from ime.frontends.desktop.ibus.description import BUS_NAME, ENGINE_NAME
from ime.frontends.desktop.ibus.engine_object import IBusEngineObject
from ime.frontends.desktop.ibus.server_process import ServerProcess
from ime.frontends.desktop.ibus.supervisor import STOP_SIGNALS
from ime.frontends.desktop.ibus.variants import serialize_component

_DAEMON_NAME = "org.freedesktop.IBus"
_DAEMON_PATH = "/org/freedesktop/IBus"
_ENGINE_INTERFACE = "org.freedesktop.IBus.Engine"
# FocusId makes the daemon name the input context. ActiveSurroundingText requests its text.
_ENGINE_PROPERTIES = dict.fromkeys(("FocusId", "ActiveSurroundingText"), Variant("b", True))


class IBusComponent:
    """Routes the daemon's method calls to the engine objects, which share one server process."""

    def __init__(self, bus: MessageBus, server_command: Sequence[str]) -> None:
        self._bus = bus
        self._engines: dict[str, IBusEngineObject] = {}  # by object path
        self._engine_numbers = count(1)
        self.server = ServerProcess(server_command, self._report_focus, self._commit_preedits)

    def handle_message(self, message: Message) -> Message | None:
        """Return the reply to a method call, or None for a message that is not for this object."""
        if message.message_type is not MessageType.METHOD_CALL:
            return None
        reply = partial(Message.new_method_return, message)
        path, name = message.path or "", message.member or ""
        if name == "CreateEngine" and message.body == [ENGINE_NAME]:
            return reply("o", [self._create_engine()])
        if (engine := self._engines.get(path)) is None:
            return None
        match name, message.body:
            case "ProcessKeyEvent", [keysym, _, state]:
                return reply("b", [engine.process_key(keysym, state)])
            case "GetAll", _:
                return reply("a{sv}", [_ENGINE_PROPERTIES])
            case "Get", [_, property_name] if property_name in _ENGINE_PROPERTIES:
                return reply("v", [_ENGINE_PROPERTIES[property_name]])
            case "Set", [_, "ContentType", content_type]:
                engine.set_content_type(*content_type.value)
            case "Destroy", _:
                del self._engines[path]
            case _ if message.interface == _ENGINE_INTERFACE:
                engine.handle_method(name, message.body)
            case _:
                return None
        return reply()

    def _create_engine(self) -> str:
        path = f"{_DAEMON_PATH}/Engine/{next(self._engine_numbers)}"
        self._engines[path] = IBusEngineObject(path, self.server, partial(self._emit_signal, path))
        return path

    def _emit_signal(self, path: str, name: str, signature: str, *arguments: object) -> None:
        self._bus.send(Message.new_signal(path, _ENGINE_INTERFACE, name, signature, [*arguments]))

    def _report_focus(self) -> None:
        for engine in self._engines.values():
            engine.report_focus()

    def _commit_preedits(self) -> None:
        for engine in self._engines.values():
            engine.commit_preedit()


async def run_component(
    server_command: Sequence[str], is_started_by_daemon: bool, is_restart: bool
) -> None:
    """Serve the daemon until it exits, or until this process receives a stop signal."""
    address = get_daemon_address()
    try:
        bus = await MessageBus(bus_address=address).connect()
    except (OSError, DBusFastError) as error:
        raise ImeError(f"cannot connect to ibus-daemon at {address}: {error}") from error
    component = IBusComponent(bus, server_command)
    try:
        for signal_number in STOP_SIGNALS:
            asyncio.get_running_loop().add_signal_handler(signal_number, bus.disconnect)
        bus.add_message_handler(component.handle_message)
        with suppress(EOFError, ConnectionError):  # the daemon has exited
            if is_started_by_daemon:
                await bus.request_name(BUS_NAME, NameFlag.REPLACE_EXISTING)
            else:
                await _register_component(bus)
            if is_restart:
                await _restore_global_engine(bus)
            await bus.wait_for_disconnect()  # type: ignore[no-untyped-call]
    finally:
        component.server.close()


async def _register_component(bus: MessageBus) -> None:
    reply = await _call_daemon(bus, "RegisterComponent", "v", serialize_component())
    if reply.message_type is MessageType.ERROR:
        raise ImeError(f"ibus-daemon refused the engine: {reply.error_name} {reply.body}")


async def _restore_global_engine(bus: MessageBus) -> None:
    """Select this engine if the daemon has none, as happens when the selected one is killed."""
    reply = await _call_daemon(bus, "GetGlobalEngine", "")
    if reply.message_type is MessageType.ERROR:
        await _call_daemon(bus, "SetGlobalEngine", "s", ENGINE_NAME)


async def _call_daemon(bus: MessageBus, name: str, signature: str, *arguments: object) -> Message:
    return await bus.call(
        Message(
            _DAEMON_NAME, _DAEMON_PATH, _DAEMON_NAME, name, signature=signature, body=[*arguments]
        )
    )
