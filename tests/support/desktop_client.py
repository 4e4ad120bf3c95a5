"""An application with no window: it sends keys to the daemon over D-Bus, and draws nothing.

It asks for the candidates and the panel's switches to be sent to it instead of to the desktop.
"""

import asyncio
import time

from dbus_fast import Message, MessageType, Variant
from dbus_fast.aio import MessageBus
from support.waiting import TIMEOUT_SECONDS

_IBUS = "org.freedesktop.IBus"
_IBUS_RELEASE_MASK = 1 << 30
_IBUS_CAPABILITIES = 0b11111  # preedit, auxiliary text, lookup table, focus, properties
_FCITX5 = "org.fcitx.Fcitx5"
_FCITX5_CAPABILITIES = 1 << 1 | 1 << 4 | 1 << 39  # preedit, formatted preedit, client-side panel
_KIMPANEL = "org.kde.impanel"


class DaemonClient:
    """`text`, `candidates` and `switches` follow the daemon's signals."""

    def __init__(self, session, address):
        self.text, self.candidates, self.switches = "", [], {}
        self.candidates_time = 0.0  # `time.perf_counter()` when candidates last arrived
        self._loop = asyncio.new_event_loop()
        session.callback(self.close)

        async def connect():
            return await MessageBus(bus_address=address).connect()

        self._bus = self._loop.run_until_complete(connect())
        self._bus.add_message_handler(self._handle_message)

    def type_text(self, text):
        """Return the characters of `text` that the input method leaves to the application."""
        unhandled = ""
        for character in text:
            unhandled += "" if self.send_key(ord(character)) else character
            self.send_key(ord(character), is_release=True)
        return unhandled

    def process_signals(self, seconds):
        self._loop.run_until_complete(asyncio.sleep(seconds))

    def close(self):
        if not self._loop.is_closed():
            self._bus.disconnect()
            self.process_signals(0)
            self._loop.close()

    def _call(self, destination, path, interface, member, signature="", *body):
        request = Message(destination, path, interface, member, signature=signature, body=[*body])
        reply = self._loop.run_until_complete(
            asyncio.wait_for(self._bus.call(request), TIMEOUT_SECONDS)
        )
        assert reply.message_type is MessageType.METHOD_RETURN, reply.body
        return reply.body

    def _call_bus(self, member, signature, *body):
        name = "org.freedesktop.DBus"
        return self._call(name, "/org/freedesktop/DBus", name, member, signature, *body)

    def _handle_message(self, message):
        if message.message_type is MessageType.SIGNAL:
            self._handle_signal(message.member, message.body)

    def _set_candidates(self, candidates):
        self.candidates = candidates
        if candidates:
            self.candidates_time = time.perf_counter()


class IBusClient(DaemonClient):
    def __init__(self, session):
        super().__init__(session, session.run("ibus", "address").strip())
        arguments = ("/org/freedesktop/IBus", _IBUS, "CreateInputContext", "s", "test")
        (self._path,) = self._call(_IBUS, *arguments)
        self._call_bus("AddMatch", "s", f"type='signal',path='{self._path}'")
        self.call_context("SetCapabilities", "u", _IBUS_CAPABILITIES)
        self.call_context("FocusIn")

    def call_context(self, *arguments):
        return self._call(_IBUS, self._path, f"{_IBUS}.InputContext", *arguments)

    def send_key(self, keysym, is_release=False):
        state = _IBUS_RELEASE_MASK if is_release else 0
        return self.call_context("ProcessKeyEvent", "uuu", keysym, 0, state)[0]

    def set_private(self):
        arguments = ("ssv", f"{_IBUS}.InputContext", "ContentType", Variant("(uu)", (0, 1 << 11)))
        self._call(_IBUS, self._path, "org.freedesktop.DBus.Properties", "Set", *arguments)

    def click_switch(self, name):
        self.call_context("PropertyActivate", "su", "InputMode" if name == "mode" else name, 0)

    def _handle_signal(self, name, body):
        if name == "CommitText":
            self.text += body[0].value[2]
        elif name == "UpdateLookupTable":
            _, _, page_size, cursor, _, _, _, texts, _ = body[0].value
            page = texts[cursor - cursor % page_size :][:page_size]
            self._set_candidates([text.value[2] for text in page] if body[1] else [])
        elif name in ("RegisterProperties", "UpdateProperty"):
            for variant in body if name == "UpdateProperty" else body[0].value[2]:
                key, symbol = variant.value[2], variant.value[-1].value[2]
                self.switches["mode" if key == "InputMode" else key] = symbol


class Fcitx5Client(DaemonClient):
    def __init__(self, session):
        super().__init__(session, session.environment["DBUS_SESSION_BUS_ADDRESS"])
        arguments = ("org.fcitx.Fcitx.InputMethod1", "CreateInputContext", "a(ss)")
        # fcitx5 sends no candidates to an X11 client.
        attributes = [("program", "test"), ("display", "wayland:")]
        self._path, _ = self._call(
            _FCITX5, "/org/freedesktop/portal/inputmethod", *arguments, attributes
        )
        self.call_context("SetCapability", "t", _FCITX5_CAPABILITIES)
        self.call_context("FocusIn")

    def call_context(self, *arguments):
        return self._call(_FCITX5, self._path, "org.fcitx.Fcitx.InputContext1", *arguments)

    def send_key(self, keysym, is_release=False):
        return self.call_context("ProcessKeyEvent", "uuubu", keysym, 0, 0, is_release, 0)[0]

    def set_private(self):
        self.call_context("SetCapability", "t", _FCITX5_CAPABILITIES | 1 << 36)

    def become_panel(self):
        """Take the place of KDE's panel, to which fcitx5 then sends its switches."""
        self._call_bus("AddMatch", "s", "type='signal',interface='org.kde.kimpanel.inputmethod'")
        self._call_bus("RequestName", "su", _KIMPANEL, 0)

    def click_switch(self, name):
        arguments = ("/org/kde/impanel", _KIMPANEL, "TriggerProperty", "s", [f"/Fcitx/ime-{name}"])

        async def send_signal():
            await self._bus.send(Message.new_signal(*arguments))

        self._loop.run_until_complete(send_signal())

    def _handle_signal(self, name, body):
        if name == "CommitString":
            self.text += body[0]
        elif name == "UpdateClientSideUI":
            self._set_candidates([text for _, text in body[4]])
        elif name in ("RegisterProperties", "UpdateProperty"):
            for description in body if name == "UpdateProperty" else body[0]:
                key, symbol = description.split(":")[:2]
                if key.startswith("/Fcitx/ime-"):
                    self.switches[key.removeprefix("/Fcitx/ime-")] = symbol


def create_client(session):
    return {"ibus": IBusClient, "fcitx5": Fcitx5Client}[session.framework](session)
