"""A key that a server echoes is kept out in the same way for a tool, a model and a recorder."""

import threading

import pytest

from tests.support.api import Chat
from tests.support.recording import PATHS, Recorded, opening
from tests.support.replies import chat, delta
from tests.support.service import Answer, as_events, as_json
from tools_app.loop.scrubbing import Scrubber

KEY = "k3y/with+signs=="
ECHOES = [
    KEY,
    "k3y%2Fwith%2Bsigns%3D%3D",
    "k3y%2fwith%2bsigns%3d%3d",
    "k3y/with%2Bsigns%3D%3D",
    "k3y%252Fwith%252Bsigns%253D%253D",
    r"k3y\/with+signs==",
    r"k3y/with+signs\u003d\u003d",
    r"k3y/with\u002Bsigns==",
]
ECHOED = " ".join(ECHOES)


@pytest.mark.parametrize("echo", ECHOES)
def test_a_secret_is_found_however_it_is_escaped(echo):
    scrubber = Scrubber([f"Bearer {KEY}"])

    assert scrubber.text(f"Bad: {echo}.") == "Bad: [secret]."
    assert scrubber.body(f"é{echo}".encode(), keeps_length=True) == f"é{'*' * len(echo)}".encode()


def test_a_models_key_is_kept_out_of_errors_replies_and_their_bytes(api):
    session = api.chat(model=api.model(api_key=KEY)["id"])
    pieces = [delta(content=piece) for piece in (ECHOES[1][:5], ECHOES[1][5:], " is it")]

    failed = session.turn(as_json({"error": {"message": " ".join(ECHOES[:5])}}, 401)).last
    broken = session.turn(as_events(*pieces)).last
    echoed = session.turn(chat(text=ECHOES[1])).last

    assert failed["message"] == " ".join(["[secret]"] * 5)
    assert (broken["partial_text"], echoed["text"]) == ("[secret] is it", "[secret]")
    assert b"signs" not in session.wire(failed)


def test_a_recorder_passes_on_no_form_of_its_key(api):
    app = Recorded.on(api, api_key=KEY)

    got = app.post(PATHS["openai-chat"], opening("openai-chat"), Answer([ECHOED.encode()], 401))

    assert got.text == " ".join("*" * len(echo) for echo in ECHOES)
    assert "signs" not in str(Chat(api, app.only(requests=1)["id"]).read())


def test_a_recorder_finds_its_key_across_two_pieces_of_a_stream(api):
    app, has_begun = Recorded.on(api, api_key=KEY), threading.Event()
    api.service.otherwise = Answer([f": {KEY[:9]}".encode(), has_begun, f"{KEY[9:]} k3".encode()])

    with api.stream("GET", f"{app.url}/v1/files") as got:
        pieces = got.iter_bytes()
        first = next(pieces)
        has_begun.set()

        assert first + b"".join(pieces) == f": {'*' * len(KEY)} k3".encode()
