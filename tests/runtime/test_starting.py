"""A server does not start on a database that it would harm, and says why."""

import os
import subprocess

import pytest

from tests.support.servers import SERVE, manage, restored, with_tables

pytestmark = pytest.mark.postgres


def refusal_to_serve(home, **env):
    command, env = [*SERVE, "--no-browser", "--port", "0"], os.environ | {"PLAYGROUND_HOME": str(home)} | env
    ended = subprocess.run(command, env=env, capture_output=True, text=True, timeout=60, check=False)
    assert (ended.returncode, ended.stdout) == (1, "")
    return ended.stderr


def test_a_second_server_is_refused_until_the_first_has_gone(product, product_api, tmp_path):
    assert "Another Tool Playground is serving" in refusal_to_serve(product.home, REDIS_URL="")
    manage(product.home, "dumpdata", "tools_app", "--output", tmp_path / "dump.json")

    product.crash()
    product.start()

    assert product_api.ok("tools")["items"]


@pytest.mark.slow
def test_an_older_version_refuses_a_newer_database(tmp_path):
    home = with_tables(tmp_path / "home")
    with restored(
        home, "INSERT INTO django_migrations VALUES (NULL, 'tools_app', '9000_later', '2100-01-01')"
    ):
        pass

    assert "newer version of Tool Playground has upgraded" in refusal_to_serve(home, DATABASE_URL="")
