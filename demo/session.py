"""A minimal front end: `Session.press` returns a `View` with the text to insert and to show."""

from ime import Engine

text = ""
session = Engine().session(context=text)
for key in [*"nihap", "backspace", *"o,shijie", " ", "enter"]:
    view = session.press(key)
    text += view.commit
    if not view.handled:  # the host applies the key itself
        text = text[:-1] if key == "backspace" else text + {"enter": "\n"}.get(key, key)
    print(f"{key!r:12}{view.preedit:10}", *(candidate.text for candidate in view.candidates))
print(text, end="")
