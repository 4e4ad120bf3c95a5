"""Takes the screenshot docs/desktop.png: a GTK text field and fcitx5's own candidate window.

It needs the `test` extra and the Debian packages of tests/support/desktop_session.py.
"""

import sys
import time
from pathlib import Path

from PIL import ImageGrab

sys.path.insert(0, str(Path(__file__).parents[1] / "tests"))

from support.desktop_form import WINDOW_SIZE
from support.desktop_session import DesktopSession, Form

OUTPUT_PATH = Path(__file__).with_name("desktop.png")
COMMITTED_KEYS, COMPOSING_KEYS = "zailiulanqili ,", "yeshitongyigeshurufa"
REDRAW_SECONDS = 1.0
MARGIN_PIXELS = 14


def main() -> None:
    with DesktopSession("fcitx5") as session:
        session.start_display()
        session.run_ime("desktop", "install", "fcitx5")
        session.start_daemon()
        form = Form(session, "gtk")
        form.call("hide_other_fields", "first")
        form.wait_for_engine()
        session.type_text(COMMITTED_KEYS + COMPOSING_KEYS)
        form.wait_for_state(preedit=COMPOSING_KEYS)
        time.sleep(REDRAW_SECONDS)
        window = session.find_candidate_window()
        area = (0, 0, WINDOW_SIZE[0], window["y"] + window["height"] + MARGIN_PIXELS)
        image = ImageGrab.grab(area, xdisplay=session.environment["DISPLAY"])
    image.save(OUTPUT_PATH, optimize=True)


if __name__ == "__main__":
    main()
