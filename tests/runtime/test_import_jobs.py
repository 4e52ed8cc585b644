"""An import that waits, is killed or meets a full disk says what is true, with right counts."""

import re
from io import BytesIO

import pytest
from django.db import OperationalError
from django.utils import timezone

from tests.support.runs import as_lines, weather
from tests.support.servers import wait_for
from tools_app import limits
from tools_app.models import ImportJob, Session
from tools_app.models.import_job import ImportReport
from tools_app.review import staging
from tools_app.transfer import import_jobs

pytestmark = pytest.mark.postgres


def towns(count, prefix="Town"):
    return as_lines(*(weather(f"{prefix} {number}") for number in range(count)))


def words_on(api, path):
    return " ".join(re.sub("<[^>]*>", " ", api.get(api.site + path).text).split())


def test_a_full_disk_is_named_with_what_was_and_was_not_saved(api, monkeypatch):
    def refuse(*_):
        raise OperationalError("database or disk is full")

    write = staging.append_steps
    with monkeypatch.context() as full:
        full.setattr(
            staging, "append_steps", lambda *rows: (refuse if Session.objects.count() > 3 else write)(*rows)
        )
        full.setattr(import_jobs, "_save_stop", refuse)
        response = api.upload("sessions/import?many=true&tag=week", towns(5))
        notice, page = words_on(api, "/sessions/"), words_on(api, ImportJob.objects.get().get_absolute_url())

    assert (response.status_code, api.ok("sessions?tag=week")["count"]) == (503, 3)
    for text in (response.json()["message"], page):
        assert ("disk is full" in text, "2 of 5 conversations were not imported" in text) == (True, True)
    assert ("Imported 3 sessions" in page, "could not be read" in page) == (True, False)
    assert ["An import stopped" in text for text in (notice, words_on(api, "/sessions/"))] == [True, False]
    assert api.upload("sessions/import?many=true", towns(5)).json()["added"] == 2
    wait_for(lambda: not ImportJob.objects.filter(is_finished=False).exists())


def test_the_import_of_a_server_that_died_does_not_go_on(api, workspace):
    report = ImportReport(files=3, files_read=2, found=9, added=4)
    job = workspace.import_jobs.create(report=report, lease_until=timezone.now())

    page = words_on(api, job.get_absolute_url())

    assert "The server was stopped. It got through 4 of the 9 conversations" in page
    assert "It goes on" not in page


def test_more_files_than_an_import_takes_get_a_reason(client, workspace):
    client.handler.enforce_csrf_checks = True
    client.get("/sessions/import/")

    response = client.post(
        "/sessions/import/", {"file": [BytesIO(b"[]") for _ in range(limits.FILES_PER_IMPORT + 1)]}
    )

    assert (response.status_code, "takes up to 1,000 files" in response.text) == (413, True)
