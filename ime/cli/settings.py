"""`ime settings`: validates the effective settings and prints them as TOML."""

from collections.abc import Iterator, Mapping
from dataclasses import fields

import click

from ime.cli.common.options import get_default_config_path, pass_config
from ime.cli.common.output import format_json_line
from ime.config import Config
from ime.key_bindings import DEFAULT_KEYS
from ime.pinyin.schemes import build_spelling_rules


@click.command()
@click.option("--path", "path_only", is_flag=True, help="Print only the default file's path.")
@pass_config
def settings(config: Config, path_only: bool) -> None:
    """Check the settings, and print them as TOML."""
    build_spelling_rules(config.shuangpin, config.fuzzy)  # validates a custom layout file
    click.echo(get_default_config_path() if path_only else "\n".join(_format_config(config)))


config_command = click.Command(
    "config",
    callback=settings.callback,
    params=settings.params,
    help="The same as `ime settings`.",
)


def _format_config(config: Config) -> Iterator[str]:
    """Yield the lines of a settings file. Default key bindings appear as comments."""
    yield f"# The default settings file is {get_default_config_path()}"
    for setting in fields(config):
        value, choices = getattr(config, setting.name), setting.metadata["choices"]
        allowed = f" One of {', '.join(map(str, choices))}." if choices else ""
        yield f"\n# {setting.metadata['description']}{allowed}"
        if isinstance(value, Mapping):
            yield f"[{setting.name}]"
            for key, texts in value.items():
                toml_key = key if key[0].isalpha() else _format_toml_value(key)
                yield f"{toml_key} = {_format_toml_value(texts)}"
        else:
            yield f"{setting.name} = {_format_toml_value('none' if value is None else value)}"
    bound_keys = {key for keys in config.keys.values() for key in keys}
    for action, keys in DEFAULT_KEYS.items():
        if action not in config.keys:
            free_keys = [key for key in keys if key not in bound_keys]
            yield f"# {action} = {_format_toml_value(free_keys)}"


def _format_toml_value(value: object) -> str:
    """Format a string, number, boolean or list of them. TOML and JSON write these alike."""
    return format_json_line(value)
