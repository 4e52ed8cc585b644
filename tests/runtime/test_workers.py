"""Two workers on one PostgreSQL and one Redis, where each request is sent to the worker that knows least."""

import os
import subprocess
import sys
import time
from concurrent.futures import ThreadPoolExecutor
from urllib.parse import urlsplit

import psutil
import psycopg
import pytest
from websockets.exceptions import ConnectionClosed
from websockets.sync.client import connect

from tests.support import backends
from tests.support.api import Api, Chat
from tests.support.projects import Project
from tests.support.replies import chat, delta
from tests.support.runs import as_lines, weather
from tests.support.servers import ROOT, ProcessServer, is_alive, wait_for
from tests.support.service import as_events
from tests.support.sockets import appended_steps, frames_until, watch

MANAGE = [sys.executable, ROOT / "manage.py"]
# Holds an import at one conversation for as long as someone has the advisory lock.
HOLD_IMPORT = """
    CREATE FUNCTION hold() RETURNS trigger LANGUAGE plpgsql
    AS 'BEGIN PERFORM pg_advisory_xact_lock(-1); RETURN NEW; END';
    CREATE TRIGGER hold BEFORE INSERT OR UPDATE ON tools_app_session
    FOR EACH ROW WHEN (NEW.title LIKE '%Town 80%') EXECUTE FUNCTION hold();
    SELECT pg_advisory_lock(-1);
"""


@pytest.fixture(scope="module")
def workers(postgres_and_redis, tmp_path_factory):
    env, command = backends.shared_by_workers(*postgres_and_redis), [*MANAGE, "serve"]
    with (
        ProcessServer(tmp_path_factory.mktemp("one"), command, env) as one,
        ProcessServer(tmp_path_factory.mktemp("two"), command, env) as two,
    ):
        yield one, two


@pytest.fixture
def guest(workers, service):
    """One guest's session with a lent model, as each worker serves it."""
    with Api(workers[0].url, service) as host:
        model = host.model()["id"]
        service.otherwise = chat(text="Done.")
        token = host.ok(f"rooms/{host.ok('rooms', {'models': [model]})['code']}/join", {"name": "Guest"})[
            "token"
        ]
    with Api(workers[0].url, service, token) as one, Api(workers[1].url, service, token) as two:
        tools = [one.tool("pay", effect="write"), one.mock("slow", delay_ms=9000)]
        here = one.demo(model=model, tools=[tool["id"] for tool in tools])
        yield here, Chat(two, here.id)


def test_a_message_an_approval_and_a_viewer_each_land_on_another_worker(guest):
    here, there = guest
    with watch(here.api, here.id) as near, watch(there.api, here.id) as far:
        [call] = here.turn(chat(("pay", {})))["pending"]
        done = there.decide(call)
        shown = [appended_steps(frames_until(socket, "is-final_answer")) for socket in (near, far)]

    assert done.values == [{"runs": 1}]
    assert shown == [list(range(1, done.last["seq"] + 1))] * 2


def test_a_worker_does_not_go_on_from_a_log_that_another_has_added_to(guest):
    here, there = guest

    for text, session in zip("abcd", [here, here, there, here], strict=True):
        there.change(system=f"Before {text}.")
        session.turn(text=text)

    said = [message["content"] for message in here.api.service.last["messages"]]
    assert said == ["Before d.", "a", "Done.", "b", "Done.", "c", "Done.", "d"]


def test_streamed_text_reaches_a_viewer_on_another_worker(guest):
    here, there = guest
    first, second = here.api.service.gate(), here.api.service.gate()
    with watch(there.api, here.id) as socket:
        here.turn(as_events(first, delta(content="So far"), second), wait=False)
        frames_until(socket, 'id="step-2"')
        first.set()

        assert "#draft-text" in frames_until(socket, "So far")


def test_a_stop_on_another_worker_ends_the_run_and_frees_the_session(guest):
    here, there = guest
    here.turn(chat(("slow", {})), wait=False)
    here.until("execution")

    there.post("stop")

    assert here.turn().last["text"] == "Done."
    assert there.read().errors == ["cancelled"]


@pytest.mark.parametrize("action", ["decision", "message"])
def test_of_many_requests_at_once_on_both_workers_one_wins(guest, action):
    here, _ = guest
    if action == "decision":
        path, body = f"calls/{here.turn(chat(('pay', {})))['pending'][0]}/decision", {"approve": True}
    else:
        here.api.service.answers.append(chat(("pay", {})))
        path, body = "messages", {"text": "Pay."}

    with ThreadPoolExecutor(8) as pool:
        answers = pool.map(lambda session: session.api.post(f"{session.path}/{path}", json=body), guest * 4)

    assert sorted(answer.status_code for answer in answers) == [200] + [409] * 7
    assert len(here.read().of("execution" if action == "decision" else "user_message")) == 1


def test_deleting_a_session_closes_its_pages_on_every_worker(guest):
    here, there = guest
    with watch(there.api, here.id) as socket:
        socket.recv(10)
        here.api.delete(here.path)

        with pytest.raises(ConnectionClosed, match="4404"):
            frames_until(socket, "never sent")


def test_steps_still_reach_a_viewer_while_redis_is_down(guest, postgres_and_redis):
    here, there = guest
    with watch(there.api, here.id) as socket:
        socket.recv(10)
        postgres_and_redis[1].stop()
        try:
            last = here.turn().last
            shown = appended_steps(frames_until(socket, "is-final_answer"))
        finally:
            postgres_and_redis[1].start()

    assert shown == list(range(1, last["seq"] + 1))


def test_workers_go_on_after_the_database_restarts(guest, postgres_and_redis):
    before = guest[0].turn()["steps"]

    postgres_and_redis[0].stop()
    postgres_and_redis[0].start()

    for session in guest:
        statuses = [session.api.get(path).status_code for path in [session.path, session.page] * 3]
        assert set(statuses) <= {200, 302, 503}
        assert session.turn().last["text"] == "Done."
    assert guest[1].read()["steps"][: len(before)] == before


def test_an_import_that_the_database_cuts_short_says_so_and_can_be_sent_again(
    workers, postgres_and_redis, service
):
    count, path = 90, "sessions/import?many=true&tag=cut"
    lines = as_lines(*(weather(f"Town {number}") for number in range(count)))
    with Api(workers[0].url, service) as api, ThreadPoolExecutor(1) as thread:
        with psycopg.connect(workers[0].env["DATABASE_URL"], autocommit=True) as database:
            database.execute(HOLD_IMPORT)
            cut = thread.submit(api.upload, path, lines)
            wait_for(
                lambda: (
                    database.execute(
                        "SELECT FROM pg_locks WHERE locktype = 'advisory' AND NOT granted"
                    ).rowcount
                )
            )
            assert 0 < api.ok("sessions?tag=cut")["count"] < count
            postgres_and_redis[0].stop()
        postgres_and_redis[0].start()

        assert cut.result().status_code == 503, cut.result().json().get("problems")
        wait_for(lambda: api.upload(path, lines).is_success)
        assert api.ok("sessions?tag=cut")["count"] == api.ok("sessions?q=town")["count"] == count


def test_one_command_starts_several_workers_and_sigterm_ends_them_all(postgres_and_redis, tmp_path, service):
    command = [*MANAGE, "serve", "--workers", "2"]
    with (
        ProcessServer(tmp_path, command, backends.shared_by_workers(*postgres_and_redis)) as server,
        Api(server.url, service) as api,
    ):
        assert api.chat().turn().last["text"] == "Done."
        family = psutil.Process(server.process.pid).children(recursive=True)

    assert (server.process.returncode, len(family) > 2) == (0, True)
    wait_for(lambda: not any(map(is_alive, family)), 5)


def test_several_workers_need_both_servers():
    env = os.environ | {"DATABASE_URL": "", "REDIS_URL": ""}

    refused = subprocess.run([*MANAGE, "serve", "--workers", "2"], env=env, capture_output=True, text=True)

    assert (refused.returncode, "Set DATABASE_URL and REDIS_URL" in refused.stderr) == (1, True)


def test_a_workspace_moves_whole_from_sqlite(postgres_and_redis, tmp_path, service):
    on_sqlite = {"DATABASE_URL": "", "PLAYGROUND_HOME": str(tmp_path)}
    on_postgres = on_sqlite | {"DATABASE_URL": backends.new_database(postgres_and_redis[0].url)}
    with ProcessServer(tmp_path, env=on_sqlite) as server, Api(server.url, service) as api:
        session = api.chat(api.tool("pay", effect="write"))
        waiting = session.turn(chat(("pay", {})), text="Pay \0 for the café.")
        wire = session.wire(waiting.of("request")[0])

    dump = tmp_path / "playground.jsonl"
    for env, arguments in [
        (on_sqlite, ["dumpdata", "auth.user", "tools_app", "--format", "jsonl", "--output", dump]),
        (on_postgres, ["migrate"]),
        (on_postgres, ["loaddata", dump]),
    ]:
        subprocess.run([*MANAGE, *arguments], env=os.environ | env, check=True, capture_output=True)

    with ProcessServer(tmp_path, env=on_postgres) as server, Api(server.url, service) as api:
        moved = Chat(api, session.id)
        assert (moved.read()["steps"], moved.wire(waiting.of("request")[0])) == (waiting["steps"], wire)
        assert moved.decide(waiting["pending"][0]).last["text"] == "Done."
        assert [found["id"] for found in api.ok("sessions?q=cafe")["items"]] == [session.id]


def test_a_turn_that_is_stopped_elsewhere_answers_with_its_ending(guest):
    here, there = guest
    with ThreadPoolExecutor() as pool:
        waiting = pool.submit(here.turn, chat(("slow", {})))
        there.until("execution")
        there.post("stop")

    assert (waiting.result()["status"], waiting.result().errors) == ("idle", ["cancelled"])


@pytest.mark.parametrize("what", ["session", "guest"])
def test_deleting_works_while_another_worker_writes(workers, service, what):
    service.otherwise = chat(("again", {}))
    with Api(workers[0].url, service) as host:
        model = host.model()["id"]
        room = f"rooms/{host.ok('rooms', {'models': [model]})['code']}"
        for _ in range(12):
            joined = host.ok(f"{room}/join", {"name": "Guest"})
            with (
                Api(workers[1].url, service, joined["token"]) as there,
                Api(host.site, service, joined["token"]) as here,
            ):
                session = there.demo(
                    model=model, tools=[there.mock("again")["id"]], settings={"max_rounds": 100}
                )
                session.turn(wait=False)
                session.until("tool_result")

                answer = (
                    here.delete(session.path)
                    if what == "session"
                    else host.delete(f"{room}/guests/{joined['id']}")
                )

            assert answer.status_code == 204


def test_a_trial_starts_once_and_does_nothing_after_a_stop_elsewhere(workers, service):
    with Api(workers[0].url, service) as one, Api(workers[1].url, service) as two:
        pay = one.tool("pay", implementation={"kind": "http", "url": f"{service.url}/pay"}, effect="write")
        setup = {"model": one.model()["id"], "tools": [pay["id"]]}
        plan = {"setups": [setup], "cases": [{"message": "Pay.", "confirmations": "approve"}]}
        trial = one.ok("trials", plan | {"repeat": 4, "concurrency": 2, "real_writes": True})["id"]
        gate, service.asked = service.gate(), []
        service.otherwise = as_events(gate, *chat(("pay", {})).chunks)

        with ThreadPoolExecutor() as pool:
            starts = list(pool.map(lambda api: api.post(f"trials/{trial}/run?wait=false"), [one, two]))
        wait_for(lambda: len(service.asked) == 2)
        (two if starts[0].is_success else one).ok(f"trials/{trial}/stop", {})
        gate.set()
        time.sleep(1)

    assert sorted(start.is_success for start in starts) == [False, True]
    assert "/pay" not in [asked.path for asked in service.asked]


def test_a_link_revoked_while_redis_is_down_shows_nothing_more(guest, postgres_and_redis):
    here, there = guest
    link = urlsplit(here.api.ok(f"{here.path}/share", {})["url"]).path
    with connect(
        f"{there.api.site.replace('http', 'ws')}{link}socket/", origin=there.api.site, proxy=None
    ) as socket:
        socket.recv(10)
        postgres_and_redis[1].stop()
        try:
            here.api.delete(f"{here.path}/share")
            there.turn()
            with pytest.raises(ConnectionClosed, match="4404"):
                frames_until(socket, "is-user_message")
        finally:
            postgres_and_redis[1].start()


def test_two_workers_follow_one_source_and_a_restart_reaches_both(postgres_and_redis, tmp_path, service):
    project = Project(tmp_path / "project").write({"tools.py": "import os\ndef pid(): return os.getpid()\n"})
    env = backends.shared_by_workers(*postgres_and_redis)
    with (
        project.served(service, "--tools", "tools.py", env=env) as one,
        project.served(service, "--tools", "tools.py", env=env) as two,
    ):
        before = [api.result("pid")["content"] for api in (one, two)]
        project.edit("tools.py", "import os", "import os\ndef new(): ...")
        assert [api.result("new")["content"] for api in (one, two)] == ["null", "null"]

        one.ok(f"sources/{one.source()['id']}/sync", {"restart": True})

        wait_for(lambda: not {api.result("pid")["content"] for api in (one, two)} & set(before))
        assert len(two.source()["tools"]) == 2
