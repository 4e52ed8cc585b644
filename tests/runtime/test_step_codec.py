import json
import random

from hypothesis import given
from hypothesis import strategies as st

from tools_app.loop.setup import ModelSpec, OfferedTool, Setup
from tools_app.loop.steps import Request
from tools_app.models.step_codec import StepCodec


def tool(name, **parameters):
    return OfferedTool(
        name=name, description=f"{name} works. " * 200, parameters=parameters, implementation={}
    )


def request(seq, tools=(), system=""):
    setup = Setup(model=ModelSpec(name="m", api="openai-chat"), tools=tools, system=system)
    return Request(seq=seq, setup=setup, setup_seq=seq, messages=1, new_messages=1)


def rows_of(requests, codec=None):
    codec = codec or StepCodec()
    return [("request", codec.encode(each).body) for each in requests]


def as_text(steps):
    return [step.model_dump_json() for step in steps]


def prose(seed, words, between=". "):
    noise = random.Random(seed)
    return between.join(noise.randbytes(noise.randrange(2, 30)).hex() for _ in range(words))


# Some differ only in what == overlooks.
TOOLS = [tool("a", x=1, y=2), tool("a", y=2, x=1), tool("a", x=True, y=2), tool("b"), tool("c")]
TEXTS = ["", "\n", "It is 10:01. ", "Å\0😀。", "Rule. " * 100, "x" * 3000, prose(1, 30), prose(2, 30)]
setups = st.tuples(
    st.lists(st.sampled_from(TOOLS), max_size=5), st.lists(st.sampled_from(TEXTS), max_size=5).map("".join)
)


@given(st.lists(setups, min_size=1, max_size=6), st.sampled_from([[], TOOLS[2:4]]), st.integers(0, 6))
def test_any_setups_come_back_exactly_together_or_alone_whoever_wrote_the_later_ones(chosen, shared, first):
    requests = [request(seq, *each) for seq, each in enumerate(chosen, 1)]
    rows, other = rows_of(requests[:first], StepCodec(shared)), StepCodec(shared)
    other.decode(rows)
    rows += rows_of(requests[first:], other)

    alone = [StepCodec(shared).decode([row], lambda seqs: [rows[seq - 1] for seq in seqs])[0] for row in rows]
    assert as_text(StepCodec(shared).decode(rows)) == as_text(alone) == as_text(requests)
    assert alone == requests


def later_sizes(requests):
    return [len(body) for _, body in rows_of(requests)[1:]]


def test_a_time_stores_neither_the_tools_nor_the_rest_of_the_prompt_again():
    for before, after in [
        (prose(1, 500), prose(2, 500)),
        (prose(1, 500, "\n"), prose(2, 500, "\n")),
        ("", "Keep to the rules. " * 2000),
        ("Keep to the rules. " * 2000, ""),
    ]:
        timed = [request(seq, TOOLS, f"{before} It is {seq**3}. {after}") for seq in range(1, 30)]

        assert max(later_sizes(timed)) < 1500


def test_a_list_that_gains_a_tool_stores_only_that_one():
    tools = [tool(f"tool_{number}") for number in range(40)]

    sizes = later_sizes([request(seq, tools[: seq + 10]) for seq in range(1, 30)])

    assert max(sizes) < len(tools[-1].model_dump_json()) + 1000


def test_agents_that_take_turns_store_their_setups_once_and_share_them_in_memory():
    agents = [([tool("a"), tool("b")], prose(1, 300)), ([tool("c")], prose(2, 300))]
    requests, codec = [request(seq, *agents[seq % 2]) for seq in range(1, 7)], StepCodec()
    read = codec.decode(rows_of(requests))

    assert max(later_sizes(requests)[1:]) < 700
    assert read[0].setup.tools[0] is read[4].setup.tools[0]
    assert codec.encode(request(7, [tool("c")])).step.setup.tools[0] is read[0].setup.tools[0]


def test_a_log_that_is_cut_short_points_at_nothing_that_was_cut():
    requests, codec = [request(1, TOOLS[:1], TEXTS[6]), request(2, TOOLS, TEXTS[7])], StepCodec()
    kept = rows_of(requests, codec)[:1]
    again = request(3, TOOLS, TEXTS[7])

    rows = kept + rows_of([again], codec.until(1))

    assert as_text(StepCodec().decode(rows)) == as_text([requests[0], again])


def test_a_log_of_an_earlier_release_is_read_and_built_on():
    whole, of_a_run = request(1, TOOLS[:2], TEXTS[6]), request(2, TOOLS[3:], TEXTS[6])
    bodies = [whole.model_dump_json(), of_a_run.model_dump_json(exclude={"setup": {"tools"}})]
    rows, codec = [("request", body) for body in bodies], StepCodec(TOOLS[3:])
    assert codec.decode(rows) == [whole, of_a_run]

    rows += rows_of([later := request(3, [*TOOLS[3:], TOOLS[1]], TEXTS[6])], codec)

    assert json.loads(rows[2][1])["setup"]["tools"] == []
    assert as_text(StepCodec(TOOLS[3:]).decode(rows)[2:]) == as_text([later])
