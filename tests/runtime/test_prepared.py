"""`models/prepared.py` leans on Django's compiler, so each of its shortcuts is held against the ORM."""

import uuid
from importlib import import_module
from pkgutil import iter_modules

import pytest
from django.db import transaction
from django.db.models import F

from tests.support.replies import chat
from tools_app import models
from tools_app.loop.rounds import Totals
from tools_app.models import Session, StepRecord, Workspace, prepared
from tools_app.models.prepared import Prepared
from tools_app.review import indexing, labels

pytestmark = pytest.mark.postgres

QUERIES = {
    name: value
    for module in iter_modules(models.__path__, "tools_app.models.")
    for name, value in vars(import_module(module.name)).items()
    if isinstance(value, Prepared)
}


@pytest.fixture
def keys(api, workspace):
    """For each query, keys that find something. A query is prepared only if every turn or search makes it."""
    made = api.chat(api.mock("one"), api.mock("other"))
    made.turn(chat(("one", {})))
    made.turn()
    session = Session.objects.get(id=made.id)
    labels.note(session, 2, "A note")
    made.findings()
    session.rulings.create(seq=2, code="a_code")
    workspace.questions.create(asked_of=session.model.spec, status="done").answers.create(session=session)
    indexing.catch_up(Session.objects.all())
    room = workspace.rooms.create()
    room.lent_models.add(session.model)
    Workspace.objects.create(room=room).sign_ins.create(key_digest="a digest")
    of_session = ["session_with_id", "setup_of_session", "notes_on", "rulings_in", "any_answer_on"]
    of_session += ["specs_offered_in", "ids_offered_in", "tools_offered_in"]
    of_session += ["extent_of_digests", "digested_notes", "locked_rewrites_of"]
    return dict.fromkeys(of_session, (session.id,)) | {
        "steps_after": [session.id, 2],
        "_bodies": [session.id, 2, 5],
        "digest_from": [session.id, 1],
        "digested_problems": [session.id, 1],
        "_turn_at": [session.id, session.last_seq],
        "_start_of_turn": [session.id, 2],
        "model_with_id": [session.model_id],
        "recorder_with_id": [workspace.recorders.create(model=session.model).id],
        "term_after": [workspace.id, "a"],
        "locked_room_with_id": [room.id],
        "room_that_lends": [room.id, session.model_id],
        "_bytes_kept": [workspace.id],
        "changes_of_sources": [workspace.sources.create(kind="python", key="a").workspace_id],
        "_host": [],
        "workspace_with_id": [workspace.id],
        "guest_with_digest": ["a digest"],
    }


def loaded_fields(instance):
    """With those of the rows that it was joined to."""
    fields = {name: value for name, value in vars(instance).items() if name != "_state"}
    links = [field for field in instance._meta.fields if field.is_relation and field.is_cached(instance)]
    return fields | {link.name: loaded_fields(getattr(instance, link.name)) for link in links}


def test_each_query_gives_what_its_queryset_gives(keys):
    assert keys.keys() == QUERIES.keys()
    for name, query in QUERIES.items():
        with transaction.atomic():
            Session.objects.update(
                pace=""
            )  # Takes SQLite's lock, so that the server's chores change nothing.
            stock = list(query.query(*keys[name]))
            assert stock, name
            if isinstance(stock[0], tuple):
                assert query.rows(*keys[name]) == list(map(list, stock)), name
            else:
                assert list(map(loaded_fields, query.all(*keys[name]))) == list(map(loaded_fields, stock)), (
                    name
                )


def test_a_key_that_matches_nothing_finds_nothing(keys):
    assert QUERIES["session_with_id"].first(uuid.uuid4()) is None
    assert QUERIES["guest_with_digest"].first("' OR ''='") is None


def test_a_join_that_finds_nothing_leaves_its_link_empty(workspace):
    session = workspace.sessions.create()

    assert QUERIES["setup_of_session"].first(session.id).model is None


def test_each_write_stores_what_the_orm_stores(workspace):
    ours, stock = workspace.sessions.create(), workspace.sessions.create()
    changes = {
        "title": "It's 100%s",
        "totals": Totals(cost_usd=0.5),
        "is_paused": True,
        "writer": uuid.uuid4(),
        "updated": ours.created,
        "lease_until": None,
    }
    columns = ("seq", "turn", "kind", "body", "wire")
    *rows, last = (1, 1, "a", "é%s", b"\0\xff"), (2, 1, "b", "", None), (3, 1, "c", "%s", b"\xff")

    assert not prepared.update(Session, {"id": ours.id, "last_seq": 1}, {"system": "Never."})
    assert prepared.update(Session, {"id": ours.id, "last_seq": 0}, changes)
    prepared.increase(Session, ours.id, turns=2, stored_bytes=3)
    prepared.insert(StepRecord, ("session_id", *columns), ours.id, rows)
    prepared.create(StepRecord, {"session": ours.id, **dict(zip(columns, last, strict=True))})
    Session.objects.filter(id=stock.id).update(
        **changes, turns=F("turns") + 2, stored_bytes=F("stored_bytes") + 3
    )
    StepRecord.objects.bulk_create(
        StepRecord(session=stock, **dict(zip(columns, row, strict=True))) for row in [*rows, last]
    )

    def stored(session):
        fields = Session.objects.values(*changes, "system", "turns", "stored_bytes").get(id=session.id)
        return fields, list(session.steps.values_list(*columns))

    assert stored(ours) == stored(stock)
