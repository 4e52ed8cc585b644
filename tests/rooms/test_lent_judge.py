"""A guest's questions to a lent model."""

from tests.support.questions import answering, ask, in_cities


def test_a_question_stops_at_the_guests_budget(api, join):
    model = api.model()
    guest = join(api.ok("rooms", {"models": [model["id"]], "requests_per_guest": 2}))
    in_cities(guest, "Rome", "Oslo", "Bern", "Pisa")
    api.service.otherwise = answering("no")
    assert "You have 2 requests" in guest.get(f"{api.site}/sessions/questions/new/").text

    question = ask(guest, model)

    assert (question["counts"]["no"], question["counts"]["failed"], len(api.service.asked)) == (2, 2, 2)
    assert api.ok(f"sessions?answer={question['id']}:no")["count"] == 0
