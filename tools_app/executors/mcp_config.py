"""A file of MCP servers, as Claude Desktop, Claude Code, Cursor and VS Code write it."""

import io
import json
import os
import re
import shlex
from collections.abc import Mapping
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path
from typing import Self

from pydantic import ConfigDict, model_validator

from tools_app.loop.scrubbing import scrubbed, secrets_among_settings
from tools_app.loop.values import Value, parse
from tools_app.net import outbound
from tools_app.refusal import Refusal
from tools_app.schema.strict_json import Json, JsonObject, map_strings

_VARIABLE = re.compile(r"\$\{([^{}]*)\}")
_PATH = re.compile(r"[^\0\n;&|]{1,250}")
_EDITORS_FOLDERS = (".vscode", ".cursor")
_TRANSPORTS = ("", "stdio", "http", "streamablehttp", "sse")
_SHELLS = ("sh", "bash", "zsh", "dash")
_SCRIPTS = (".py", ".js", ".mjs", ".cjs", ".ts", ".mts", ".sh", ".rb", ".php", ".go", ".jar", ".dll")


class ServerConfig(Value):
    # Each application that reads this file has keys of its own.
    model_config = ConfigDict(extra="ignore", coerce_numbers_to_str=True)

    command: str = ""
    args: list[str] = []
    env: dict[str, str] = {}
    cwd: str | None = None
    url: str = ""
    headers: dict[str, str] = {}
    type: str = ""
    # What the file's variables were filled in with, by their names.
    filled_in: dict[str, str] = {}

    @model_validator(mode="after")
    def _can_be_reached(self) -> Self:
        if not (self.command or self.url):
            raise ValueError("a server needs a command or a url")
        return self

    @property
    def secrets(self) -> list[str]:
        options = dict(zip(self.args, self.args[1:], strict=False))
        flags = {name: value for name, value in options.items() if name.startswith("-") and "=" not in name}
        unnamed = {
            str(at): text for at, text in enumerate([self.url, *self.args]) if "=" in text or "://" in text
        }
        groups = (self.headers, self.env, self.filled_in, flags, unnamed)
        return [secret for group in groups for secret in secrets_among_settings(group)]

    @property
    def address(self) -> str:
        return str(
            scrubbed(shlex.join([self.command, *self.args]) if self.command else self.url, self.secrets)
        )

    @property
    def scripts(self) -> list[Path]:
        """The files of code that the server's command names, which are watched for saves.

        Other files are left out: a database among its arguments would restart it at each call.
        """
        options = dict(zip(self.args, self.args[1:], strict=False))
        folder = Path(self.cwd or "", options.get("--directory", "")).absolute()
        stem = options.get("-m", "").replace(".", "/")
        modules = [f"{stem}.py", f"{stem}/__main__.py"] if stem else []
        paths = (re.sub(r"(?<=\.py):\w+$", "", each) for each in [self.command, *self.args, *modules])
        # An argument can also be a whole program, or a shell's command line.
        scripts = [each for each in paths if each.endswith(_SCRIPTS) and _PATH.fullmatch(each)]
        is_own_program = os.sep in self.command and not self.args
        return [folder / each for each in scripts or [self.command] * is_own_program]


@dataclass(frozen=True)
class ConfigEntry:
    file: Path
    # It is unique in the file. For a server of one project, it has that project's path in it.
    name: str
    server: ServerConfig | None = None
    # Why it cannot be started.
    problem: str = ""
    is_switched_off: bool = False


def read(path: Path) -> dict[str, ConfigEntry]:
    """Returns a file's servers by the names to show, with those that Claude Code lists for each project."""
    config, file = _parsed(path), path.parent.resolve() / path.name
    holder = _object(_object(config).get("mcp", config))
    servers = holder.get("mcpServers", holder.get("servers"))
    projects = {folder: _object(each) for folder, each in _object(holder.get("projects")).items()}
    if not isinstance(servers, dict) and not any(
        _object(each.get("mcpServers")) for each in projects.values()
    ):
        raise Refusal(f'{path} has no "mcpServers" or "servers" object.')
    entries = {
        name: _entry(file, name, fields, holder.get("inputs")) for name, fields in _object(servers).items()
    }
    for folder, project in projects.items():
        switched_off = project.get("disabledMcpServers")
        # Claude Code starts a server in its project. It keeps the entry of a project that is gone.
        cwd = folder if os.path.isdir(folder) else str(file.parent)  # noqa: PTH112 - it never raises
        for name, fields in _object(project.get("mcpServers")).items():
            is_off = isinstance(switched_off, list) and name in switched_off
            placed = {"cwd": cwd, "disabled": is_off} | fields if isinstance(fields, dict) else fields
            entry = _entry(file, f"{name} ({folder})", placed, None)
            entries[entry.name if name in entries else name] = entry
    return entries


def _parsed(path: Path) -> Json:
    try:
        text = _text_of(path)
        # json5 takes seconds for a file as large as Claude Code's, which has no comments.
        with suppress(ValueError):
            return json.loads(text)
        import json5

        return json5.loads(text)
    except (OSError, ValueError, RecursionError) as error:
        reason = re.sub(r"^<string>:(\d+) (.*)", r"line \1: \2", str(error))
        raise Refusal(f"{path} cannot be read: {reason}.") from None


def _object(value: Json) -> JsonObject:
    return value if isinstance(value, dict) else {}


def _text_of(path: Path) -> str:
    content = path.read_bytes()
    return content.decode(json.detect_encoding(content))


def _entry(file: Path, name: str, fields: Json, inputs: Json) -> ConfigEntry:
    if isinstance(fields, dict) and (fields.get("disabled") is True or fields.get("enabled") is False):
        return ConfigEntry(file, name, problem="It is switched off in the file.", is_switched_off=True)
    try:
        return ConfigEntry(file, name, _server(file, fields, inputs if isinstance(inputs, list) else []))
    except Refusal as refusal:
        return ConfigEntry(file, name, problem=refusal.message)


def _server(file: Path, fields: Json, inputs: list[Json]) -> ServerConfig:
    if not isinstance(fields, dict):
        raise Refusal("Its entry is not an object.")
    transport = re.sub(r"[-_]", "", str(fields.get("type") or fields.get("transport") or "")).lower()
    if transport not in _TRANSPORTS:
        raise Refusal(f"Its type is “{transport[:40]}”. Only stdio, http and sse are supported.")
    if fields.get("headersHelper"):
        raise Refusal("Its headersHelper is a command, which is not run here. Give its headers in `headers`.")
    is_editors = file.parent.name in _EDITORS_FOLDERS
    folder = file.parents[is_editors]
    variables = _Variables(folder, inputs)
    from_file = (
        _read_env_file(folder / Path(variables.fill(str(name))).expanduser())
        if (name := fields.get("envFile"))
        else {}
    )
    variables.known = from_file | variables.known
    env = fields.get("env") or {}
    if isinstance(env, dict):
        texts = {
            name: str(value).lower() if isinstance(value, bool) else value for name, value in env.items()
        }
        env = from_file | variables.fill({name: value for name, value in texts.items() if value is not None})
        variables.known |= {name: str(value) for name, value in env.items()}
    variables.leaves_unset = Path(str(fields.get("command"))).name in _SHELLS
    given: JsonObject = {key: fields[key] for key in ("command", "args", "cwd", "headers") if fields.get(key)}
    given = variables.fill(given | {"url": fields.get("url") or fields.get("serverUrl") or ""})
    if is_editors:
        given["cwd"] = str(folder / str(given.get("cwd", "")))
    server = parse(ServerConfig, given | {"env": env, "type": transport, "filled_in": variables.used})
    if not server.command:
        outbound.check_url(re.sub(r"//[^/@]*@", "//", server.url), "url")
    return server


def _read_env_file(path: Path) -> dict[str, str]:
    from dotenv import dotenv_values

    try:
        values = dotenv_values(stream=io.StringIO(_text_of(path), newline=None))
    except (OSError, ValueError) as error:
        raise Refusal(f"Its envFile {path} cannot be read: {getattr(error, 'strerror', error)}.") from None
    return {name: value for name, value in values.items() if value is not None}


class _Variables:
    def __init__(self, folder: Path, inputs: list[Json]) -> None:
        self.known: dict[str, str] = dict(os.environ)
        self.used: dict[str, str] = {}
        # A shell's script has variables of its own.
        self.leaves_unset = False
        self._inputs = {str(each.get("id")): each.get("default") for each in inputs if isinstance(each, dict)}
        self._built_in: Mapping[str, str] = {
            **dict.fromkeys(("workspaceFolder", "workspaceRoot"), str(folder)),
            **dict.fromkeys(("pathSeparator", "/"), os.sep),
            "workspaceFolderBasename": folder.name,
            "userHome": str(Path.home()),
        }

    def fill(self, value: Json) -> Json:
        if isinstance(value, dict):
            return {key: self.fill(child) for key, child in value.items()}
        return map_strings(value, lambda text: _VARIABLE.sub(self._value_of, text))

    def _value_of(self, found: re.Match[str]) -> str:
        name, has_default, default = found[1].removeprefix("env:").partition(":-")
        if name in self._built_in:
            return self._built_in[name]
        if name.startswith("input:"):
            # An editor would ask. Here the answer comes from a variable of that name.
            asked = name.removeprefix("input:")
            name, default = re.sub(r"\W", "_", asked).upper(), self._inputs.get(asked)
            has_default = "" if default is None else ":-"
        if name in self.known and (self.known[name] or not has_default):
            return self.used.setdefault(name, self.known[name])
        if has_default or self.leaves_unset:
            return str(default) if has_default else found[0]
        if not name.isidentifier():
            raise Refusal(f"It uses {found[0][:80]}, which only its editor knows.")
        raise Refusal(f"It uses {found[0][:80]}. Set the variable {name} before you start the playground.")
