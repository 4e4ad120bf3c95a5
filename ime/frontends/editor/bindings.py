"""The editor's key bindings. Unbound keys, such as Home and Ctrl+K, act as in readline."""

from functools import partial

from prompt_toolkit.filters import Filter, has_focus, has_selection
from prompt_toolkit.key_binding import KeyBindings, KeyPressEvent
from prompt_toolkit.keys import Keys

from ime.frontends.editor.editor import Editor
from ime.frontends.editor.layout import EditorAction
from ime.frontends.editor.text_window import TextWindow


def build_editor_bindings(editor: Editor) -> KeyBindings:
    bindings = KeyBindings()
    buffer, layout = editor.buffer, editor.layout
    in_text, in_input_line = has_focus(buffer), has_focus(layout.input_buffer)
    in_question, in_help = has_focus(layout.question_window), has_focus(layout.help_window.buffer)

    def bind_keys(keys: str, condition: Filter, action: EditorAction) -> None:
        """Bind each of the space-separated `keys`."""
        for key in keys.split():
            bindings.add(key, filter=condition, eager=True)(lambda _: action())

    bind_keys("c-d", in_text, editor.save_and_exit)
    bind_keys("c-s", in_text, editor.save_text)
    bind_keys("f2", in_text, editor.request_file_name)
    bind_keys("c-q c-c <sigint>", in_text, editor.request_exit)
    bind_keys("c-z", in_text, buffer.undo)
    bind_keys("c-y", in_text, buffer.redo)
    bind_keys("c-a", in_text, lambda: editor.select_range(0, len(buffer.text)))
    bind_keys("c-c", in_text & has_selection, editor.copy_selection)
    bind_keys("c-x", in_text, partial(editor.copy_selection, cut=True))
    bind_keys("c-v", in_text, editor.paste_clipboard)
    bind_keys("tab", in_text, partial(editor.insert_text, "\t"))
    bind_keys("c-f", in_text, editor.start_search)
    bind_keys("f3", in_text, editor.repeat_search)
    bind_keys("f1 c-g", in_text, layout.show_help)

    bind_keys("escape c-c c-g c-q", ~in_text, layout.show_text)
    bind_keys("f1 q enter", in_help, layout.show_text)
    bind_keys("y Y", in_question, partial(layout.answer_question, "y"))
    bind_keys("n N", in_question, partial(layout.answer_question, "n"))
    bind_keys("delete", in_question, partial(layout.answer_question, "delete"))
    bind_keys("enter", in_input_line, layout.accept_input)

    def move_vertically(
        window: TextWindow, direction: int, by_page: bool = False, extend_selection: bool = False
    ) -> None:
        if not extend_selection:
            window.buffer.exit_selection()
        elif not buffer.selection_state:
            editor.select_range(buffer.cursor_position, buffer.cursor_position)
        window.move_by_rows(direction * max(window.row_count - 1, 1) if by_page else direction)

    for direction, arrow_key, readline_key in ((-1, "up", "c-p"), (1, "down", "c-n")):
        select_row = partial(move_vertically, layout.text_window, direction, extend_selection=True)
        bind_keys(f"s-{arrow_key}", in_text, select_row)
        for window, condition in ((layout.text_window, in_text), (layout.help_window, in_help)):
            move_cursor = partial(move_vertically, window, direction)
            bind_keys(f"{arrow_key} {readline_key}", condition, move_cursor)
            bind_keys(f"page{arrow_key}", condition, partial(move_cursor, by_page=True))

    def move_horizontally(direction: int) -> None:
        """Unlike the default bindings, this crosses the ends of lines."""
        buffer.exit_selection()
        buffer.cursor_position += direction

    bind_keys("left", in_text, partial(move_horizontally, -1))
    bind_keys("right", in_text, partial(move_horizontally, 1))

    @bindings.add(Keys.BracketedPaste, filter=in_text)
    def insert_pasted_text(event: KeyPressEvent) -> None:
        editor.insert_text(event.data.replace("\r\n", "\n").replace("\r", "\n"))

    return bindings
