import os
import subprocess
import sys
import tomllib
import venv
import zipfile
from importlib import metadata

import httpx2
import pytest
from django.core.management import call_command
from packaging.requirements import Requirement

from tests.support.projects import SHOP, Project, SourcesApi
from tests.support.recording import Recorded, model_span, two_rounds
from tests.support.runs import said, user
from tests.support.servers import ROOT, ProcessServer

pytestmark = pytest.mark.slow


@pytest.fixture(scope="module")
def installed(tmp_path_factory):
    """A Python that has the wheel and what it depends on, and neither the checkout nor the test kit."""
    folder = tmp_path_factory.mktemp("wheel")
    build = [sys.executable, "-m", "hatchling", "build", "-t", "wheel", "-d", folder]
    subprocess.run(build, cwd=ROOT, check=True, capture_output=True)
    venv.create(folder / "env", symlinks=True)
    [wheel], [site] = folder.glob("*.whl"), folder.glob("env/lib/*/site-packages")
    with zipfile.ZipFile(wheel) as archive:
        archive.extractall(site)
    [ours] = metadata.distributions(path=[str(site)])
    for package in needed_by(ours, [""], {}).values():
        for file in package.files:
            if file.parts[0] != ".." and not (link := site / file).exists() and file.locate().exists():
                link.parent.mkdir(parents=True, exist_ok=True)
                link.symlink_to(file.locate())
    script = ours.entry_points["tool-playground"]
    return [folder / "env/bin/python", "-c", f"import {script.module}; {script.module}.{script.attr}()"]


def needed_by(package, extras, found):
    for wanted in map(Requirement, package.requires or []):
        applies = not wanted.marker or any(wanted.marker.evaluate({"extra": extra}) for extra in extras)
        if applies and (key := (wanted.name, *wanted.extras)) not in found:
            found[key] = metadata.distribution(wanted.name)
            needed_by(found[key], ["", *wanted.extras], found)
    return found


def test_the_wheel_serves_pages_and_examples(installed, tmp_path):
    with (
        ProcessServer(tmp_path / "home", installed, cwd=tmp_path) as server,
        httpx2.Client(base_url=server.url, follow_redirects=True, trust_env=False) as browser,
    ):
        assert "get_weather" in browser.get(server.sign_in_link).text
        assert browser.get("/static/vendor/htmx/LICENSE").status_code == 200


def test_the_wheel_runs_a_projects_tools_and_records_an_application(installed, tmp_path, service):
    project = Project(tmp_path / "project").write(SHOP)
    command = [*installed, "--tools", "shop/tools.py"]
    with (
        ProcessServer(tmp_path / "home", command, cwd=project.folder) as server,
        SourcesApi(server.url, service) as api,
    ):
        assert api.result("order_total", order_id="A1")["content"] == "4999"

        proxied, traced = Recorded.on(api, name="Another"), Recorded(api)
        two_rounds(proxied)
        traced.trace(model_span("a", 0, [user("Oslo?")], said("Cold.")))

        assert proxied.only(requests=2).last["text"] == "Done."
        assert traced.answered()[0].last["text"] == "Cold."


def test_the_wheel_needs_nothing_of_the_test_kit(installed):
    """Importing every module also reaches those that the server imports only when they are first used."""
    code = """
import django, importlib, importlib.util, pkgutil, tools_app
assert not importlib.util.find_spec("pytest")
django.setup()
for module in pkgutil.walk_packages(tools_app.__path__, "tools_app."):
    # The parts of an exported program are read as text, and need their vendor's SDK only there.
    if not module.name.endswith("__main__") and ".program." not in module.name:
        importlib.import_module(module.name)
"""
    env = os.environ | {"DJANGO_SETTINGS_MODULE": "playground.settings"}

    ran = subprocess.run([installed[0], "-I", "-c", code], env=env, capture_output=True, text=True)

    assert (ran.returncode, ran.stderr) == (0, "")


def test_the_pins_satisfy_the_declared_dependencies():
    project = tomllib.loads((ROOT / "pyproject.toml").read_text())["project"]
    lines = [
        line for line in (ROOT / "requirements.txt").read_text().splitlines() if not line.startswith("#")
    ]
    pins = [line.split(" ;")[0].split("==") for line in lines]

    for wanted in map(Requirement, project["dependencies"] + project["optional-dependencies"]["dev"]):
        versions = [version for name, version in pins if name == wanted.name]
        assert versions, f"{wanted.name} is not pinned: run `make requirements`"
        assert all(map(wanted.specifier.contains, versions)), wanted


def test_every_dependency_names_its_lowest_version():
    wanted = map(Requirement, tomllib.loads((ROOT / "pyproject.toml").read_text())["project"]["dependencies"])

    assert [each.name for each in wanted if ">=" not in str(each.specifier)] == []


def test_the_migrations_match_the_models(db):
    call_command("makemigrations", "--check", "--dry-run", verbosity=0)
