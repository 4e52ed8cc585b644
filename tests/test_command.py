import os
import subprocess
import sys
import tomllib

import pytest

from tests.support.servers import ROOT


@pytest.fixture
def command(tmp_path):
    def command(*arguments, home="home"):
        return subprocess.run(
            [sys.executable, ROOT / "manage.py", *arguments],
            env=os.environ | {"PLAYGROUND_HOME": str(tmp_path / home), "PLAYGROUND_SECRET_KEY": ""},
            capture_output=True,
            text=True,
            timeout=60,
        )

    return command


@pytest.mark.parametrize("asking", ["--help", "-h", "help"])
def test_the_help_lists_our_commands_and_touches_no_data(command, tmp_path, asking):
    said = command(asking).stdout

    assert ("serve" in said, "trial FILE" in said, "sqlflush" in said) == (True, True, False)
    assert not (tmp_path / "home").exists()


@pytest.mark.parametrize("asking", [["--version"], ["version"], ["serve", "--version"]])
def test_the_version_is_the_projects(command, asking):
    version = tomllib.loads((ROOT / "pyproject.toml").read_text())["project"]["version"]

    assert command(*asking).stdout == f"tool-playground {version}\n"


def test_a_command_has_its_own_help(command):
    assert "--no-browser" in command("serve", "--help").stdout
    assert "--junit" in command("help", "trial").stdout


def test_the_documented_django_commands_run(command, tmp_path):
    file = str(tmp_path / "playground.jsonl")
    command("migrate")
    command("shell", "-c", "from tools_app.library.examples import ensure_host_workspace as make; make()")
    command("dumpdata", "auth.user", "tools_app", "--format", "jsonl", "--output", file)

    command("migrate", home="other")

    assert command("loaddata", file, home="other").returncode == 0
    assert "get_weather" in command("dumpdata", "tools_app.tool", home="other").stdout


@pytest.mark.parametrize(
    ("content", "told"), [(b"", "is empty"), (b" \n", "is empty"), (b"\xff\x81", "cannot be used")]
)
def test_an_unusable_secret_key_stops_the_start_with_the_reason(command, tmp_path, content, told):
    key = tmp_path / "home" / "secret-key"
    key.parent.mkdir()
    key.write_bytes(content)

    ended = command("serve", "--no-browser", "--port", "0")

    assert (ended.returncode, key.read_bytes()) == (1, content)
    assert f"{key} {told}" in ended.stderr
    assert "Traceback" not in ended.stderr
