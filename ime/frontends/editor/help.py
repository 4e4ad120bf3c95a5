"""The editor's help page."""

from ime.config import Config
from ime.frontends.keys import format_key_label
from ime.translation import translate

_DESCRIPTION_BY_ACTION = {
    "pick": "Select the highlighted candidate; a digit selects another",
    "commit_keys": "Insert the letters unconverted",
    "cancel": "Discard the letters",
    "next_page": "Next page of candidates",
    "previous_page": "Previous page",
    "reconvert": "Convert the selection, or the last hanzi, again",
    "toggle_mode": "Switch between Chinese and English",
    "toggle_punctuation": "Switch Chinese punctuation",
    "toggle_script": "Switch traditional characters",
}
_DESCRIPTION_BY_EDITING_KEYS = {
    "Ctrl+D": "Done: save and exit, or without a file print the text",
    "Ctrl+S, F2": "Save, or save under another name",
    "Ctrl+Q": "Quit, asking about unsaved text",
    "Ctrl+Z, Ctrl+Y": "Undo, redo",
    "Shift+arrows, Ctrl+A": "Select, select all",
    "Ctrl+C, Ctrl+X": "Copy or cut to the terminal's clipboard",
    "Ctrl+V": "Paste what was copied in this editor",
    "Ctrl+F, F3": "Find, find again",
    "Ctrl+Home, Ctrl+End": "Go to the start, or the end",
    "F1, Ctrl+G": "Show this help, or close it",
}


def build_help_text(config: Config) -> str:
    """Return the page, with the typing keys as they are bound in `config`."""
    return "\n".join(
        [
            translate("Type pinyin, up to a whole sentence: nihao and Space give 你好."),
            *(
                f"  {format_key_label(config, action):22}{translate(description)}"
                for action, description in _DESCRIPTION_BY_ACTION.items()
            ),
            "\n" + translate("Editing"),
            *(
                f"  {keys:22}{translate(description)}"
                for keys, description in _DESCRIPTION_BY_EDITING_KEYS.items()
            ),
        ]
    )
