import subprocess
import sys
import tomllib
import zipfile

import httpx2
from django.core.management import call_command
from packaging.requirements import Requirement

from tests.support.servers import ROOT, ProcessServer


def test_the_wheel_serves_pages_and_examples_outside_the_checkout(tmp_path):
    subprocess.run(
        [sys.executable, "-m", "hatchling", "build", "-t", "wheel", "-d", tmp_path],
        cwd=ROOT,
        check=True,
        capture_output=True,
    )
    [wheel] = tmp_path.glob("tool_calling_playground-*.whl")
    site = tmp_path / "site"
    with zipfile.ZipFile(wheel) as archive:
        archive.extractall(site)
    launch = f"import playground.cli as cli; assert cli.__file__.startswith({str(site)!r}); cli.main()"

    with (
        ProcessServer(tmp_path / "home", [sys.executable, "-c", launch], cwd=site) as server,
        httpx2.Client(base_url=server.url, follow_redirects=True, trust_env=False) as browser,
    ):
        assert "get_weather" in browser.get("/").text
        assert browser.get("/static/vendor/htmx/LICENSE").status_code == 200
    assert (
        "tool-playground = playground.cli:main" in next(site.glob("*.dist-info/entry_points.txt")).read_text()
    )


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
