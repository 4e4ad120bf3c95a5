"""A window of text fields, run by the system's Python: `python3 desktop_form.py gtk|qt`.

Each line of standard input is a JSON list of a method name and its arguments. The response is one
line of JSON with the text of every field, the preedit and the name of the focused field.
"""

import json
import sys

FIELD_NAMES = ("first", "second", "password", "pin", "private", "url", "email", "number")
WINDOW_SIZE = (640, 400)


class GtkForm:
    def __init__(self):
        import gi

        gi.require_version("Gtk", "3.0")
        from gi.repository import GLib, Gtk

        self._glib, self._gtk = GLib, Gtk
        Gtk.Settings.get_default().set_property("gtk-double-click-time", 0)
        self.preedit, self._entries = "", {}
        window, box = Gtk.Window(title="form"), Gtk.Box(orientation="vertical", spacing=8)
        box.set_border_width(12)
        for name in FIELD_NAMES:
            entry = self._entries[name] = Gtk.Entry(visibility=name != "password")
            entry.set_input_purpose(getattr(Gtk.InputPurpose, name.upper(), 0))
            entry.connect("preedit-changed", lambda _, text: setattr(self, "preedit", text))
            box.add(entry)
        window.add(box)
        window.set_default_size(*WINDOW_SIZE)
        window.show_all()

    def run(self, on_input):
        self._glib.io_add_watch(0, self._glib.IO_IN | self._glib.IO_HUP, lambda *_: on_input())
        self._gtk.main()

    def get_text(self, name):
        return self._entries[name].get_text()

    def set_text(self, name, text):
        self._entries[name].set_text(text)
        self._entries[name].set_position(-1)

    def has_focus(self, name):
        return self._entries[name].has_focus()

    def hide_other_fields(self, name):
        for other_name, entry in self._entries.items():
            entry.set_visible(other_name == name)

    def get_right_edge(self, name):
        area = self._entries[name].get_allocation()
        return area.x + area.width - 20, area.y + area.height // 2


class QtForm:
    def __init__(self):
        from PyQt5 import QtCore, QtWidgets

        form, qt = self, QtCore.Qt

        class LineEdit(QtWidgets.QLineEdit):
            def inputMethodEvent(self, event):
                form.preedit = event.preeditString()
                super().inputMethodEvent(event)

        hints = {
            "pin": qt.ImhHiddenText | qt.ImhDigitsOnly,
            "private": qt.ImhSensitiveData,
            "url": qt.ImhUrlCharactersOnly,
            "email": qt.ImhEmailCharactersOnly,
            "number": qt.ImhFormattedNumbersOnly,
        }
        self._core, self._application = QtCore, QtWidgets.QApplication([])
        self._application.setDoubleClickInterval(0)
        self.preedit, self._entries = "", {}
        self._window = QtWidgets.QWidget(windowTitle="form")
        layout = QtWidgets.QVBoxLayout(self._window)
        for name in FIELD_NAMES:
            entry = self._entries[name] = LineEdit()
            entry.setInputMethodHints(hints.get(name, qt.ImhNone))
            layout.addWidget(entry)
        for name in ("password", "pin"):
            self._entries[name].setEchoMode(QtWidgets.QLineEdit.Password)
        self._window.resize(*WINDOW_SIZE)
        self._window.show()

    def run(self, on_input):
        notifier = self._core.QSocketNotifier(0, self._core.QSocketNotifier.Read)
        notifier.activated.connect(lambda _: on_input())
        self._application.exec_()

    def get_text(self, name):
        return self._entries[name].text()

    def set_text(self, name, text):
        self._entries[name].setText(text)

    def has_focus(self, name):
        return self._entries[name].hasFocus()

    def get_right_edge(self, name):
        area = self._entries[name].geometry()
        return area.right() - 20, area.center().y()


def main():
    form = {"gtk": GtkForm, "qt": QtForm}[sys.argv[1]]()

    def handle_request():
        if not (line := sys.stdin.readline()):
            sys.exit()
        method, *arguments = json.loads(line)
        response = {
            "result": getattr(form, method)(*arguments) if method else None,
            "preedit": form.preedit,
            "focus": next(filter(form.has_focus, FIELD_NAMES), None),
            **{name: form.get_text(name) for name in FIELD_NAMES},
        }
        print(json.dumps(response), flush=True)
        return True

    form.run(handle_request)


if __name__ == "__main__":
    main()
