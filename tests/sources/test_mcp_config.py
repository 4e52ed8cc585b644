"""Config files, as the editors write them."""

import json
from pathlib import Path

import pytest

from tools_app.executors import mcp_config
from tools_app.refusal import Refusal

VS_CODE = """{
  // The team's servers.
  "inputs": [{"id": "pages-token", "type": "promptString"}, {"id": "region", "default": "eu"}],
  "servers": {
    "local": {
      "type": "stdio", /* a comment with "quotes" */
      "command": "node",
      "args": ["${workspaceFolder}${/}server.js", "--url", "https://example.com//a", "${input:region}", 8080,],
      "env": {"STAGE": "${env:STAGE}", "LEVEL": "${LEVEL:-info}", "DEBUG": true, "UNSET": null},
      "envFile": "${workspaceFolder}/.env",
    },
    "remote": {"url": "https://${HOST}/mcp", "headers": {"Authorization": "Bearer ${input:pages-token}"}},
  },
}"""


@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig", "utf-16"])
def test_comments_variables_and_an_env_file_are_read(project, monkeypatch, encoding):
    project.write({"server.js": "", ".vscode/mcp.json": ""})
    for name, text in {".vscode/mcp.json": VS_CODE, ".env": '# Mine.\nexport KEY="a b"\nSTAGE=old\n'}.items():
        (project.folder / name).write_text(text, encoding, newline="\r\n")
    for name, value in {
        "STAGE": "production",
        "HOST": "pages.example",
        "PAGES_TOKEN": "tok-0123456789",
    }.items():
        monkeypatch.setenv(name, value)

    local, remote = (each.server for each in mcp_config.read(project.folder / ".vscode/mcp.json").values())

    assert local.args == [f"{project.folder}/server.js", "--url", "https://example.com//a", "eu", "8080"]
    assert local.env == {"KEY": "a b", "STAGE": "production", "LEVEL": "info", "DEBUG": "true"}
    assert (local.cwd, local.scripts) == (str(project.folder), [project.folder / "server.js"])
    assert (remote.url, remote.headers) == (
        "https://pages.example/mcp",
        {"Authorization": "Bearer tok-0123456789"},
    )
    assert "tok-0123456789" in remote.secrets


@pytest.mark.parametrize(
    ("entry", "said"),
    [
        ({"args": ["x"]}, "needs a command or a url"),
        ({"command": "x", "args": "y"}, "args"),
        ({"command": "x", "env": {"A": "${env:NOT_SET_ANYWHERE}"}}, "Set the variable NOT_SET_ANYWHERE"),
        ({"command": "x", "args": ["${input:api-key}"]}, "Set the variable API_KEY"),
        ({"command": "${command:python.interpreterPath}"}, "only its editor knows"),
        ({"command": "x", "envFile": "none.env"}, "none.env cannot be read"),
        ({"command": "x", "disabled": True}, "switched off"),
        ({"type": "ws", "url": "ws://a"}, "Only stdio, http and sse"),
        ({"url": "pages"}, "whole URL"),
        ("npx pages", "not an object"),
    ],
)
def test_one_bad_entry_is_reported_and_the_rest_are_read(project, entry, said):
    project.write({"mcp.json": json.dumps({"mcpServers": {"bad": entry, "good": {"command": "x"}}})})

    bad, good = mcp_config.read(project.folder / "mcp.json").values()

    assert (bad.server, said in bad.problem, good.server.command) == (None, True, "x")


@pytest.mark.parametrize(
    ("text", "said"),
    [('{\n"servers": {"a": }}', "line 2"), ("[]", "no .mcpServers."), ("", "cannot be read")],
)
def test_a_file_that_cannot_be_used_at_all_is_refused(project, text, said):
    with pytest.raises(Refusal, match=said):
        mcp_config.read(project.write({"mcp.json": text}).folder / "mcp.json")


@pytest.mark.parametrize(
    ("args", "script"),
    [
        (["--directory", "app", "run", "main.py"], "app/main.py"),
        (["-m", "app.main"], "app/main.py"),
        (["-c", "cd app && python main.py"], None),
        (["run", "app/main.py:server", "--db", "data.db"], "app/main.py"),
        (["-c", "x" * 5000 + ".py"], None),
    ],
)
def test_only_the_code_among_a_commands_arguments_is_watched(project, args, script):
    folder = project.write({"app/main.py": "", "data.db": ""}).folder

    scripts = mcp_config.ServerConfig(command="uv", args=args, cwd=str(folder)).scripts

    assert scripts[:1] == [Path(folder, each) for each in [script] if each]


def test_a_key_among_the_arguments_is_not_shown():
    args = ["--api-key", "swordfish99", "postgres://ann:hunter2@db/a", "--stage", "production"]

    assert mcp_config.ServerConfig(command="pages", args=args).address == (
        "pages --api-key [secret] postgres://ann:[secret]@db/a --stage production"
    )


def test_the_servers_of_claude_codes_projects_run_in_their_folders(tmp_path):
    shop, db = str(tmp_path / "shop"), {"command": "node", "args": ["db.js"]}
    Path(shop).mkdir()
    helped = {"type": "http", "url": "https://shop.example/mcp", "headersHelper": "./token.sh"}
    projects = {
        shop: {"mcpServers": {"db": db, "off": db, "helped": helped}, "disabledMcpServers": ["off"]},
        "/gone": {"mcpServers": {"db": db}},
        "/other": {"mcpServers": {}},
    }
    (file := tmp_path / ".claude.json").write_text(json.dumps({"numStartups": 3, "projects": projects}))

    entries = mcp_config.read(file)

    assert list(entries) == ["db", "off", "helped", "db (/gone)"]
    assert (entries["db"].name, entries["db"].server.scripts) == (f"db ({shop})", [Path(shop, "db.js")])
    assert (entries["off"].is_switched_off, entries["db (/gone)"].server.cwd) == (True, str(tmp_path))
    assert "headersHelper" in entries["helped"].problem
