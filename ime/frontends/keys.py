"""Key handling that the editor, `ime run` and the prompt_toolkit attachment share."""

from typing import TYPE_CHECKING

from ime.frontends.desktop_activity import is_desktop_typing
from ime.key_bindings import DEFAULT_KEYS

if TYPE_CHECKING:
    from ime.composition.view import View
    from ime.config import Config
    from ime.session import Session

# An ESC byte that nothing follows within this time is the Escape key, not the start of a sequence.
ESCAPE_TIMEOUT_SECONDS = 0.025
NOT_RECONVERTIBLE_NOTICE = "Select only a few hanzi to reconvert"


def format_key_label(config: Config, action: str) -> str:
    """Return the first key bound to `action` in display form, such as `Ctrl+Space`."""
    names = config.keys.get(action, DEFAULT_KEYS[action])
    return names[0].replace("c-", "ctrl+").replace("s-", "shift+").title() if names else "(none)"


def is_desktop_key(session: Session, key: str) -> bool:
    """Return whether `key` is output of the desktop engine, which must not be converted again."""
    is_convertible = len(key) == 1 and session.mode == "chinese" and not session.composing
    return is_convertible and is_desktop_typing()


def bypass_session(session: Session) -> View:
    """Commit any composition, and return a view that leaves the current key to the host."""
    view = session.flush()
    view.handled = False
    return view


def press_terminal_key(session: Session, key: str) -> View:
    """Press `key`. If the returned view is not handled, no composition remains."""
    if is_desktop_key(session, key):
        return bypass_session(session)
    return end_composition_for_host_key(session, key, session.press(key))


def end_composition_for_host_key(session: Session, key: str, view: View) -> View:
    """Commit the composition if the host is about to handle `key`, such as Ctrl+S or a paste.

    Ctrl+C cancels the composition instead. `view` is the result of `session.press(key)`, and the
    returned view replaces it.
    """
    if view.handled or not session.composing:
        return view
    final_view = session.cancel() if key == "c-c" else session.flush()
    final_view.commit, final_view.handled = view.commit + final_view.commit, False
    return final_view
