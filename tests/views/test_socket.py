import uuid

import pytest
from websockets.exceptions import ConnectionClosed, InvalidStatus

from tests.support.replies import chat, delta
from tests.support.service import as_events
from tests.support.sockets import appended_steps, frames_until, watch


@pytest.mark.parametrize("after", [0, 3, 9])
def test_a_page_gets_every_step_after_its_own_once_and_in_order(api, after):
    session = api.chat(api.mock("act"))
    session.turn(chat(("act", {})))

    with watch(api, session.id, after) as socket:
        for number in range(8):
            last = session.turn(chat(("act", {}), ("act", {})), chat(text=f"Answer {number}")).last
        html = frames_until(socket, f'id="step-{last["seq"]}"')

    assert appended_steps(html) == list(range(after + 1, last["seq"] + 1))


def test_streamed_text_is_batched_escaped_and_given_whole_to_a_latecomer(api):
    session = api.chat()
    words = [delta(content="<b>") for _ in range(300)]

    with watch(api, session.id) as early:
        session.turn(as_events(*words, delta(content="END"), api.service.gate()), wait=False)
        seen_early = frames_until(early, "END")
        with watch(api, session.id, after=2) as late:
            seen_late = frames_until(late, "END")

    assert seen_early.count("&lt;b&gt;") == seen_late.count("&lt;b&gt;") == 300
    assert seen_early.count("#draft-text") < 30


@pytest.mark.parametrize("origin", ["http://evil.example", "http://127.0.0.1:1", "null", ""])
def test_a_socket_from_another_origin_is_refused(api, origin):
    with pytest.raises(InvalidStatus, match="403"):
        watch(api, api.chat().id, origin=origin)


def test_a_socket_learns_nothing_of_a_session_that_is_not_ours(api, outsider):
    for session_id in (uuid.uuid4(), outsider.sessions.create().id):
        with watch(api, session_id) as socket, pytest.raises(ConnectionClosed, match="4404"):
            socket.recv(10)


def test_deleting_a_running_session_stops_it_and_tells_its_pages(api):
    session = api.chat(api.mock("slow", delay_ms=9000))
    session.turn(chat(("slow", {})), wait=False)

    with watch(api, session.id) as socket:
        frames_until(socket, "is running")
        assert api.delete(session.path).status_code == 204
        with pytest.raises(ConnectionClosed, match="4404"):
            frames_until(socket, "never sent")
