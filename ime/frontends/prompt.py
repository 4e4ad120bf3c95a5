"""Attaches the input method to a prompt_toolkit `PromptSession` or `Application`."""

from collections.abc import Callable, Iterable
from typing import Any

from prompt_toolkit import Application, PromptSession
from prompt_toolkit.buffer import Buffer
from prompt_toolkit.enums import EditingMode
from prompt_toolkit.filters import Condition
from prompt_toolkit.key_binding import KeyBindings, KeyPress, merge_key_bindings
from prompt_toolkit.key_binding.vi_state import InputMode
from prompt_toolkit.keys import KEY_ALIASES, Keys
from prompt_toolkit.layout import BufferControl
from prompt_toolkit.layout.processors import (
    ConditionalProcessor,
    DynamicProcessor,
    PasswordProcessor,
    Processor,
    Transformation,
    TransformationInput,
)
from prompt_toolkit.layout.utils import explode_text_fragments
from prompt_toolkit.styles import Style, merge_styles

from ime.composition.view import View
from ime.engine import Engine
from ime.frontends.bar_container import BarContainer, BarRows
from ime.frontends.candidate_bar import (
    MODE_LABELS,
    fit_page_to_bar,
    fit_page_to_column,
    lay_out_bar,
    lay_out_column,
)
from ime.frontends.display_text import escape_controls, truncate_end
from ime.frontends.keys import (
    ESCAPE_TIMEOUT_SECONDS,
    NOT_RECONVERTIBLE_NOTICE,
    bypass_session,
    press_terminal_key,
)
from ime.frontends.syntax import ends_composition, is_english_key
from ime.key_bindings import KEY_NAME_ALIASES, build_key_map

# Uses the terminal's palette, so it is legible on light, dark and monochrome terminals.
_DEFAULT_STYLE = Style.from_dict(
    {
        "ime.preedit": "underline",
        "ime.bar": "reverse",
        "ime.highlighted": "noreverse bold ansiwhite bg:ansiblue",
    }
)
_NON_KEYBOARD_EVENTS = {Keys.CPRResponse, Keys.Vt100MouseEvent, Keys.WindowsMouseEvent, Keys.Ignore}
_BINDABLE_KEY_NAMES = {key.value for key in Keys} | KEY_ALIASES.keys()


def attach(
    target: PromptSession[Any] | Application[Any],
    engine: Engine | None = None,
    mode: str | None = None,
    syntax: str = "",
) -> Attachment:
    """Enable Chinese input in every editable field of `target`, except password fields.

    The default `engine` has no profile and learns nothing. `mode` is the initial mode, `chinese` or
    `english`; it defaults to the engine's `mode` setting. `syntax` is the file type of the text,
    such as `markdown`, or a file name.
    """
    application = target.app if isinstance(target, PromptSession) else target
    attachment = Attachment(application, engine or Engine(), mode)
    attachment.session.set_syntax(syntax)
    return attachment


class Attachment:
    """The input method's state in one application.

    Attributes:
        session: Receives the keys.
        view: The latest result of `session`.
        shows_mode_notice: Whether a mode change is announced at the cursor. Set it to False in a
            host that displays `session.mode` itself.
        get_syntax_region: Returns "text", "code", "comment" or "string" for a buffer's cursor.
            Keys stay English in code, except directly after a switch to Chinese.
    """

    def __init__(self, application: Application[Any], engine: Engine, mode: str | None) -> None:
        self.session = engine.session()
        self.view = self.session.set_mode(mode or self.session.mode)
        self.shows_mode_notice = True
        self.get_syntax_region: Callable[[Buffer], str] = lambda _: "text"
        self._syntax_region = "text"  # where the composition started
        self._has_switched_to_chinese = False  # at the previous key
        self._application = application
        self._actions_by_key = build_key_map(engine.config.keys)
        self._active_buffer: Buffer | None = None  # the buffer that the session is typing into
        self._processed_key_press: KeyPress | None = None
        self._preedit_processor = _PreeditProcessor(self)

        application.layout.container = BarContainer(
            application.layout.container, self._render_bar, self._get_reserved_height
        )
        application.key_bindings = merge_key_bindings(
            [application.key_bindings or KeyBindings(), self._build_key_bindings()]
        )
        application.style = merge_styles([_DEFAULT_STYLE, application.style or Style([])])
        application.ttimeoutlen = min(application.ttimeoutlen, ESCAPE_TIMEOUT_SECONDS)
        application.key_processor.before_key_press += self._clear_processed_key
        application.on_reset += self._reset_session
        application.after_render += lambda _: self.session.read_ahead()

    def get_view(self, buffer: Buffer) -> View:
        """Return the view to draw in `buffer`. It is empty unless the user is typing there."""
        is_active = buffer is self._active_buffer is self._application.layout.current_buffer
        return self.view if is_active and not self._application.is_done else View()

    def get_effective_mode(self, buffer: Buffer) -> str:
        """Return the session's mode, or "english" while the cursor of `buffer` is in code."""
        is_idle = not (self.session.composing or self._has_switched_to_chinese)
        is_in_code = is_idle and self.get_syntax_region(buffer) == "code"
        return "english" if is_in_code else self.session.mode

    def _reset_session(self, _: object) -> None:
        self.view = self.session.reset()

    # Key handling

    def _build_key_bindings(self) -> KeyBindings:
        """Bind named keys individually, because a host's binding of one overrides `Keys.Any`."""
        bindings = KeyBindings()
        is_handled = Condition(self._process_pending_key)
        named_keys = (key for key in self.session.bound_keys(True) if key in _BINDABLE_KEY_NAMES)
        for key in (Keys.Any, *named_keys):
            bind = bindings.add(key, filter=is_handled, eager=True, save_before=lambda _: False)
            bind(lambda _: None)
        return bindings

    def _clear_processed_key(self, _: object) -> None:
        self._processed_key_press = None

    def _process_pending_key(self) -> bool:
        """Send the pending key to the session, and return whether the session handled it.

        This is a binding's filter and not its handler, so that an unhandled key falls through to
        the host's bindings. prompt_toolkit evaluates a filter several times for one key press, but
        the key is sent only once.
        """
        key_presses = self._application.key_processor.key_buffer
        if len(key_presses) != 1 or key_presses[0].key in _NON_KEYBOARD_EVENTS:
            return False
        if key_presses[0] is not self._processed_key_press:
            self._processed_key_press = key_presses[0]
            key = key_presses[0].key
            self._send_key(key.value if isinstance(key, Keys) else key)
        return self.view.handled

    def _send_key(self, key: str) -> None:
        """Press `key` in the session, and insert any committed text into the focused buffer."""
        session, control = self.session, self._get_editable_control()
        if session.composing and (control is None or control.buffer is not self._active_buffer):
            self._restore_reconverted_text()
        if control is None:
            self.view = session.reset()
            self.view.handled = False
            return
        buffer = control.buffer
        if buffer is not self._active_buffer or not session.composing:
            self._active_buffer = buffer
            session.reset(context := _get_left_context(buffer))
            is_text = self._has_switched_to_chinese or len(key) > 1
            self._syntax_region = "text" if is_text else self.get_syntax_region(buffer)
            is_english = is_english_key(key, self._syntax_region, context)
        else:
            is_english = ends_composition(key, self._syntax_region)
        if self._preedit_processor not in (control.input_processors or ()):
            control.input_processors = [*(control.input_processors or ()), self._preedit_processor]
        previous_mode = session.mode
        self._fit_page()
        session.can_delete_text = not buffer.selection_state
        is_reconvert_key = self._actions_by_key.get(KEY_NAME_ALIASES.get(key, key)) == "reconvert"
        if is_reconvert_key and buffer.selection_state and not session.composing:
            self.view = view = self._reconvert_selection(buffer)
        elif is_english:
            self.view = view = bypass_session(session)
        else:
            self.view = view = press_terminal_key(session, key)
        self._has_switched_to_chinese = (previous_mode, view.mode) == ("english", "chinese")
        if view.delete_before:
            buffer.save_to_undo_stack()
            buffer.delete_before_cursor(view.delete_before)
        if view.mode != previous_mode and self.shows_mode_notice:
            view.notice = MODE_LABELS[view.mode]
        if view.commit:
            buffer.save_to_undo_stack()
            if buffer.selection_state and buffer.selection_state.shift_mode:
                buffer.cut_selection()
            buffer.insert_text(view.commit)
        self._request_redraw(is_urgent=view.handled)

    def _request_redraw(self, is_urgent: bool) -> None:
        """An urgent redraw does not wait for the event loop to start the key's timers."""
        application = self._application
        max_postpone_time = application.max_render_postpone_time
        if is_urgent:
            application.max_render_postpone_time = None
        application.invalidate()
        application.max_render_postpone_time = max_postpone_time

    def _reconvert_selection(self, buffer: Buffer) -> View:
        _, selection = buffer.document.cut_selection()  # does not change the buffer
        if not self.session.can_reconvert(selection.text):
            return View(mode=self.session.mode, notice=NOT_RECONVERTIBLE_NOTICE)
        buffer.save_to_undo_stack()
        buffer.cut_selection()
        return self.session.reconvert(selection.text)

    def _restore_reconverted_text(self) -> None:
        """Cancel the composition of a buffer that has lost the focus."""
        if (original_text := self.session.cancel().commit) and self._active_buffer:
            self._active_buffer.insert_text(original_text)

    def _get_editable_control(self) -> BufferControl | None:
        """Return the focused control, or None if keys are commands or part of a password."""
        application = self._application
        control, vi_state = application.layout.current_control, application.vi_state
        keys_are_commands = application.quoted_insert or (
            application.editing_mode == EditingMode.VI
            and (vi_state.input_mode != InputMode.INSERT or vi_state.temporary_navigation_mode)
        )
        if keys_are_commands or not isinstance(control, BufferControl):
            return None
        if control.buffer.read_only() or _has_password_processor(control.input_processors or ()):
            return None
        return control

    # The candidate bar

    def _render_bar(self) -> BarRows:
        view = self._get_focused_view()
        width = self._application.output.get_size().columns - 1
        if view.notice:
            return [[("class:ime.bar", truncate_end(f" {escape_controls(view.notice)} ", width))]]
        is_vertical = self.session.config.vertical
        rows = lay_out_column(view, width) if is_vertical else [lay_out_bar(view, width)]
        return [
            [(f"class:ime.bar class:ime.{role}", text) for role, text in row] for row in rows if row
        ]

    def _get_reserved_height(self) -> int:
        """Return the rows that the bar needs below a prompt, which may be on the last row."""
        if self._application.full_screen:
            return 0
        view = self._get_focused_view()
        if view.notice:
            return 1
        return len(view.candidates) if self.session.config.vertical else int(bool(view.candidates))

    def _get_focused_view(self) -> View:
        return self.get_view(self._active_buffer) if self._active_buffer else View()

    def _fit_page(self) -> None:
        size = self._application.output.get_size()
        if self.session.config.vertical:  # this many rows fit either below or above the cursor
            fit_page_to_column(self.session, max(size.rows // 2, 1))
        else:
            fit_page_to_bar(self.session, size.columns - 1)


def _get_left_context(buffer: Buffer) -> str:
    """Return the text before the cursor, or before the selection that a commit would replace."""
    end = buffer.cursor_position
    if buffer.selection_state:
        end = min(end, buffer.selection_state.original_cursor_position)
    return buffer.text[:end]  # all of it, because a code block may have opened long before


def _has_password_processor(processors: Iterable[Processor | None]) -> bool:
    """Return whether a `PasswordProcessor` is active, at any depth of nesting."""
    for processor in processors:
        children = getattr(processor, "processors", ())  # set by merge_processors
        if isinstance(processor, ConditionalProcessor) and processor.filter():
            children = [processor.processor]
        elif isinstance(processor, DynamicProcessor):
            children = [processor.get_processor()]
        if isinstance(processor, PasswordProcessor) or _has_password_processor(children):
            return True
    return False


class _PreeditProcessor(Processor):
    """Draws the preedit text at the cursor, without inserting it into the buffer."""

    def __init__(self, attachment: Attachment) -> None:
        self._attachment = attachment

    def apply_transformation(self, line: TransformationInput) -> Transformation:
        view = self._attachment.get_view(line.buffer_control.buffer)
        if not view.preedit or line.lineno != line.document.cursor_position_row:
            return Transformation(line.fragments)
        start, length = line.source_to_display(line.document.cursor_position_col), len(view.preedit)
        fragments = list(explode_text_fragments(line.fragments))

        def map_source_to_display(index: int) -> int:
            return index + (0 if index < start else view.cursor if index == start else length)

        def map_display_to_source(index: int) -> int:
            return index if index < start else max(start, index - length)

        return Transformation(
            [*fragments[:start], ("class:ime.preedit", view.preedit), *fragments[start:]],
            source_to_display=map_source_to_display,
            display_to_source=map_display_to_source,
        )
