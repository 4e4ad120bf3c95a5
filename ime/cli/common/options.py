"""The options and decorators of the commands that convert or learn."""

import os
from collections.abc import Callable
from dataclasses import Field, fields, replace
from functools import partial, wraps
from pathlib import Path
from typing import Any

import click

from ime.cli.common.output import print_warning
from ime.config import Config
from ime.errors import ImeError

type CommandFunction = Callable[..., Any]
_RERANKER_NAMES = ("rnnlm", "bert", "none")
# The flag and the metavar of each setting whose value is a TOML table.
_TABLE_FLAGS = {
    "punctuation_map": ("--map-punctuation", "KEY=TEXT"),
    "phrases": ("--phrase", "KEYS=TEXT"),
    "keys": ("--bind", "ACTION=KEY"),
}


def _complete_profile_name(context: click.Context, _: click.Parameter, prefix: str) -> list[str]:
    from ime.profile.location import list_profile_names

    return [name for name in list_profile_names() if prefix and name.startswith(prefix)]


encoding_option = click.option(
    "--encoding",
    default="utf-8",
    metavar="NAME",
    help="The encoding of the input, if not UTF-8: gb18030, utf-16 or another.",
)
model_option = click.option(
    "--model", metavar="PATH", help="An n-gram model to use instead of the default."
)
profile_option = click.option(
    "--profile",
    envvar="IME_PROFILE",
    metavar="DIR|@NAME",
    shell_complete=_complete_profile_name,
    help="The profile to use: a directory, or @ and a name.",
)


def get_default_config_path() -> Path:
    """Return the path of the settings file in the platform's configuration directory."""
    from platformdirs import user_config_path

    return user_config_path("ime") / "config.toml"


def load_config(path: str | None) -> Config:
    """Load the settings file at `path` or, if `path` is None, the default file if it exists."""
    if path is None and os.path.lexists(default := get_default_config_path()):
        path = str(default)
    return Config.load(path) if path else Config()


def pass_config(command: CommandFunction) -> CommandFunction:
    """Add `--config` and a flag per setting, and pass `config`. A flag overrides the file."""

    @wraps(command)
    def run_command(*arguments: Any, config_file: str | None, **options: Any) -> Any:
        flags = {
            setting.name: options.pop(_get_parameter_name(setting)) for setting in fields(Config)
        }
        return command(*arguments, config=_build_config(config_file, flags), **options)

    for setting in reversed(fields(Config)):
        _make_setting_option(setting)(run_command)
    return click.option(
        "--config",
        "config_file",
        envvar="IME_CONFIG",
        metavar="FILE",
        help="The settings file. `ime settings` shows the default one.",
    )(run_command)


def reload_config() -> Config:
    """Read the settings file of the running command again, and apply the command's flags."""
    parameters = click.get_current_context().params
    flags = {setting.name: parameters[_get_parameter_name(setting)] for setting in fields(Config)}
    return _build_config(parameters["config_file"], flags)


def pass_engine(command: CommandFunction, interactive: bool = True) -> CommandFunction:
    """Add the options of `pass_config` and those that select the profile and the model.

    Passes `engine` to `command`, and closes it when `command` returns. `Engine` gets `interactive`.
    """

    @profile_option
    @click.option("--incognito", is_flag=True, help="Use the profile, but learn nothing.")
    @model_option
    @pass_config
    @wraps(command)
    def run_command(
        *arguments: Any,
        config: Config,
        profile: str | None,
        incognito: bool,
        model: str | None,
        **options: Any,
    ) -> Any:
        from ime.engine import Engine
        from ime.profile.location import resolve_profile_directory
        from ime_ext.core.allocator import use_single_arena

        if interactive:  # a second malloc arena, for the profile's thread, would cost 4 MB
            use_single_arena()
        directory = resolve_profile_directory(profile)
        with Engine(
            model, directory, config, incognito=incognito, interactive=interactive
        ) as engine:
            result = command(*arguments, engine=engine, **options)
        if notice := engine.notices.take():
            print_warning(notice)
        return result

    return run_command


def _get_parameter_name(setting: Field[Any]) -> str:
    """Return a name that cannot collide with a command's own parameters."""
    return f"setting_{setting.name}"


def _make_setting_option(setting: Field[Any]) -> Callable[[CommandFunction], CommandFunction]:
    """Return the click option for a field of `Config`. Its value is None or () when not given."""
    flag, choices = "--" + setting.name.replace("_", "-"), setting.metadata["choices"]
    attributes: dict[str, Any] = {
        "metavar": "DIR" if setting.name.endswith("_directory") else "NAME|PATH"
    }
    if setting.name in _TABLE_FLAGS:
        flag, metavar = _TABLE_FLAGS[setting.name]
        attributes = {"multiple": True, "metavar": metavar}
    elif isinstance(setting.default, bool):
        flag, attributes = f"{flag}/--no-{flag[2:]}", {"default": None}
    elif isinstance(setting.default, tuple):
        attributes = {"multiple": True, "metavar": "A/B,..."}
    elif isinstance(choices, range):
        attributes = {"type": int, "metavar": f"{choices[0]}..{choices[-1]}"}
    elif choices:
        attributes = {"metavar": "|".join(choices)}
    attributes |= {
        "help": setting.metadata["description"],
        "shell_complete": partial(_complete_setting_value, setting),
    }
    return click.option(flag, _get_parameter_name(setting), **attributes)


def _complete_setting_value(
    setting: Field[Any], context: click.Context, _: click.Parameter, prefix: str
) -> list[str]:
    """Return the values of `setting` that start with `prefix`, for shell completion."""
    from ime.pinyin import fuzzy, shuangpin

    named_values = {
        "fuzzy": fuzzy.FUZZY_PAIRS,
        "shuangpin": ("none", *shuangpin.LAYOUT_NAMES),
        "reranker": _RERANKER_NAMES,
    }
    values = map(str, named_values.get(setting.name, setting.metadata["choices"]))
    return [value for value in values if value.startswith(prefix)]


def _build_config(path: str | None, flags: dict[str, Any]) -> Config:
    """Load the settings file at `path` and apply `flags`, the option values by setting name."""
    config = load_config(path)
    changes = {name: value for name, value in flags.items() if value not in (None, ())}
    if "fuzzy" in changes:
        pairs = ",".join(changes["fuzzy"]).replace(",", " ").split()
        changes["fuzzy"] = [pair for pair in pairs if pair != "none"]
    for name in _TABLE_FLAGS.keys() & changes.keys():
        changes[name] = {**getattr(config, name), **_parse_table_entries(name, changes[name])}
    return replace(config, **changes) if changes else config


def _parse_table_entries(name: str, entries: tuple[str, ...]) -> dict[str, list[str]]:
    """Parse repeated flags: `a=1`, `a=2` and `b=` give `{"a": ["1", "2"], "b": []}`."""
    table: dict[str, list[str]] = {}
    for entry in entries:
        key, equals, value = entry[1:].partition("=")  # the key itself may be "="
        key = entry[:1] + key
        if not equals:
            raise ImeError("{} takes {}, not {!r}".format(*_TABLE_FLAGS[name], entry))
        table.setdefault(key, []).extend([value] if value else [])
    return table
