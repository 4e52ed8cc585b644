import random

import pytest
from hypothesis import given
from hypothesis import strategies as st

from tests.support.replies import chat
from tools_app.loop import wire
from tools_app.models import StepRecord

pytestmark = pytest.mark.postgres

pieces = st.sampled_from(
    [random.Random(seed).randbytes(size) for seed, size in enumerate([1, 3, 300, 900, 2000, 2000])]
)


@given(st.lists(st.lists(pieces, max_size=8).map(b"".join), min_size=1, max_size=5))
def test_any_run_of_bodies_comes_back_exactly(bodies):
    packed = [
        wire.pack_request(previous, body) for previous, body in zip([b"", *bodies], bodies, strict=False)
    ]

    assert [wire.unpack_request(packed[: count + 1]) for count in range(len(bodies))] == bodies


def test_every_body_is_kept_exactly_and_storage_is_linear_even_as_the_system_prompt_changes(api):
    session, noise = api.chat(), random.Random(1)
    for number in range(30):
        session.change(system=f"Version {number}")
        session.turn(text=noise.randbytes(1000).hex())

    assert [session.wire(step) for step in session.read().of("request")] == [
        asked.body for asked in api.service.asked
    ]
    stored = sum(len(record.wire) for record in StepRecord.objects.filter(kind="request"))
    assert stored < 30 * 2000


def test_the_response_is_kept_byte_for_byte(api):
    session, answer = api.chat(), chat(text="Grüße\u2028<b>")

    done = session.turn(answer)

    assert session.wire(done.of("model_response")[0]) == answer.body
    assert done.last["text"] == "Grüße\u2028<b>"
