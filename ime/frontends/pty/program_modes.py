"""Chooses the input mode whenever another program, or another screen, starts to take the keys."""

from ime.frontends.pty.program import ForegroundProgram


class ProgramModes:
    """Remembers the last mode of each program by name.

    A shell, and any full-screen interface or pager, starts in English, because its keys are
    commands. Another program starts in `initial_mode`, or in English if a shell started it.
    """

    def __init__(self, initial_mode: str) -> None:
        self.program = ForegroundProgram("")
        self._expects_command_keys = False
        self._default_mode = initial_mode
        self._modes_by_name: dict[str, str] = {}

    @property
    def is_command_line(self) -> bool:
        """Whether the keys go to the command line of a local or remote shell."""
        return self.program.kind in ("shell", "remote_shell") and not self._expects_command_keys

    def switch_program(
        self, program: ForegroundProgram, expects_command_keys: bool, current_mode: str
    ) -> str | None:
        """Record what takes the keys now. Return its mode, or None if nothing has changed."""
        previous_program, expected_command_keys = self.program, self._expects_command_keys
        if (program, expects_command_keys) == (previous_program, expected_command_keys):
            return None
        self.program, self._expects_command_keys = program, expects_command_keys
        if not expected_command_keys:
            self._modes_by_name[previous_program.name] = current_mode
        if program.kind in ("shell", "remote_shell") and program != previous_program:
            self._default_mode = self._modes_by_name[program.name] = "english"
        if expects_command_keys:
            return "english"
        return self._modes_by_name.get(program.name, self._default_mode)
