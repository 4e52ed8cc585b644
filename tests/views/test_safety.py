import stat

import pytest
from django.core.management import CommandError, call_command

from tools_app import limits


def test_another_host_name_is_refused(api):
    assert api.get(f"{api.site}/tools/", headers={"host": "evil.example"}).status_code == 400
    assert api.get("tools", headers={"host": "evil.example"}).status_code == 400


def test_forms_need_the_csrf_token(api, workspace):
    assert api.post(f"{api.site}/tools/{workspace.tools.first().id}/delete/").status_code == 403
    assert workspace.tools.count() == 4


@pytest.mark.parametrize("path", ["/tools/", "/nowhere/", "/static/icon.svg", "/api/tools"])
def test_every_answer_carries_the_content_security_policy(api, path):
    assert api.get(api.site + path).headers["content-security-policy"].startswith("default-src 'self';")


@pytest.mark.parametrize("chunked", [False, True])
def test_an_oversized_upload_is_refused(api, chunked):
    body = b" " * (limits.UPLOAD_BYTES + 1)

    response = api.post("tools", content=iter([body]) if chunked else body)

    assert (response.status_code, response.json()["error"]) == (413, "too_large")


def test_serving_beyond_loopback_is_refused():
    with pytest.raises(CommandError, match="no sign-in"):
        call_command("serve", host="0.0.0.0")


def test_the_secret_key_is_generated_once_and_private(product, settings):
    path = product.home / "secret-key"
    key = path.read_text()

    product.stop()
    product.start()

    assert path.read_text() == key != settings.SECRET_KEY
    assert stat.S_IMODE(path.stat().st_mode) == 0o600
