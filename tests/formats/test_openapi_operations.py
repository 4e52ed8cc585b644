"""One operation at a time: the arguments that its tool takes, and the request that it makes."""

import email
import json

import pytest

from tests.support.forms import form_values
from tests.support.replies import chat

TEXT = {"type": "string"}
TEXTS = {"type": "array", "items": TEXT}
FORM = "application/x-www-form-urlencoded"


def document(
    method="get", path="/items", body=None, media="application/json", top=(), encoding=None, **fields
):
    content = {media: {"schema": body} | ({"encoding": encoding} if encoding else {})}
    operation = {"operationId": "act", **fields} | ({"requestBody": {"content": content}} if body else {})
    return {"openapi": "3.0.3", "paths": {path: {method: operation}}, **dict(top)}


def swagger(method, path, *parameters, top=(), **fields):
    operation = {"operationId": "act", "parameters": parameters, **fields}
    return {"swagger": "2.0", "paths": {path: {method: operation}}, **dict(top)}


def holding(*required, **properties):
    return {"type": "object", "required": required, "properties": properties}


def ref(name):
    return {"$ref": f"#/components/schemas/{name}"}


@pytest.fixture
def call(api, depot):
    """Imports the one operation, makes the calls and approves them."""

    def call(source, *calls, **changes):
        answer = api.upload(f"tools/import?base_url={depot.url}", source).json()
        assert answer["problems"] == []
        [tool] = answer["tools"]
        tool = api.ok(f"tools/{tool['id']}", tool | {"confirm": False} | changes, "PUT")
        return api.chat(tool).turn(chat(*(("act", arguments) for arguments in calls)))

    return call


def notes_on(api, source, base_url=""):
    answer = api.post("tools/import", params={"base_url": base_url}, content=json.dumps(source)).json()
    return answer["tools"][0], " ".join(note["message"] for note in answer["notes"])


def test_defaults_are_judged_by_rules_but_not_sent(call, depot):
    part = holding(size={"type": "integer", "default": 1}, name=TEXT)
    body = holding(
        name=TEXT, stock={"type": "integer", "default": 900}, parts={"type": "array", "items": part}
    )
    source = document(
        "patch", body=body, parameters=[{"name": "dry", "in": "query", "schema": {"default": False}}]
    )

    named = call(
        source,
        {"name": "Lamp", "parts": [{"name": "a"}, {"size": 2.0}]},
        {"stock": 900},
        rules=[{"field": "stock", "op": ">", "value": 100}],
    )
    denied = call(source, {"name": "Lamp"}, rules=[{"field": "stock", "op": "<", "value": 100}])

    assert (named.errors, denied.errors) == ([None, None], ["denied"])
    assert [(asked.path, asked.body) for asked in depot.asked] == [
        ("/items", b'{"name":"Lamp","parts":[{"name":"a"},{"size":2}]}'),
        ("/items", b'{"stock":900}'),
    ]


COLOURS = ["blue", ["blue", "a,b"], {"R": 1, "G": 2}]


@pytest.mark.parametrize(
    ("place", "style", "sent"),
    [
        ("path", {}, ["blue", "blue,a%2Cb", "R,1,G,2"]),
        ("path", {"explode": True}, ["blue", "blue,a%2Cb", "R=1,G=2"]),
        ("path", {"style": "label"}, [".blue", ".blue,a%2Cb", ".R,1,G,2"]),
        ("path", {"style": "label", "explode": True}, [".blue", ".blue.a%2Cb", ".R=1.G=2"]),
        ("path", {"style": "matrix"}, [";c=blue", ";c=blue,a%2Cb", ";c=R,1,G,2"]),
        ("path", {"style": "matrix", "explode": True}, [";c=blue", ";c=blue;c=a%2Cb", ";R=1;G=2"]),
        ("query", {}, ["?c=blue", "?c=blue&c=a%2Cb", "?R=1&G=2"]),
        ("query", {"explode": False}, ["?c=blue", "?c=blue,a%2Cb", "?c=R,1,G,2"]),
        ("query", {"style": "spaceDelimited"}, ["?c=blue", "?c=blue%20a%2Cb", "?c=R%201%20G%202"]),
        ("query", {"style": "pipeDelimited"}, ["?c=blue", "?c=blue%7Ca%2Cb", "?c=R%7C1%7CG%7C2"]),
        (
            "query",
            {"style": "deepObject"},
            ["?c=blue", "?c%5B0%5D=blue&c%5B1%5D=a%2Cb", "?c%5BR%5D=1&c%5BG%5D=2"],
        ),
        ("header", {}, ["blue", "blue,a,b", "R,1,G,2"]),
        ("header", {"explode": True}, ["blue", "blue,a,b", "R=1,G=2"]),
        ("header", {"content": {"application/json": {}}}, ['"blue"', '["blue","a,b"]', '{"R":1,"G":2}']),
    ],
)
def test_a_parameter_is_spelled_in_its_style(call, depot, place, style, sent):
    parameter = {"name": "c", "in": place, "schema": {}, **style}

    call(
        document("put", "/{c}" if place == "path" else "/", parameters=[parameter]),
        *({"c": c} for c in COLOURS),
    )

    assert [asked.headers["c"] or asked.path[1:] for asked in depot.asked] == sent


def test_an_exploded_object_cannot_stand_in_for_another_argument(call, depot):
    parameters = [{"name": name, "in": "query", "schema": {}} for name in ("limit", "where")]
    source = document(path="/{id}?tenant=ours", parameters=parameters)

    done = call(
        source, {"id": "1", "where": {"limit": 900}}, {"id": "1", "where": {"tenant": "theirs", "id": 2}}
    )

    assert (done.errors, [asked.path for asked in depot.asked]) == (
        ["tool_error", None],
        ["/1?tenant=ours&id=2"],
    )


STAMPED = holding("id", "name", id=TEXT | {"readOnly": True}, name=TEXT)
SCHEMAS = {
    "Id": TEXT | {"readOnly": True},
    "Stamped": STAMPED,
    "Plain": holding("id", "name", id=TEXT, name=TEXT),
}


@pytest.mark.parametrize(
    "owner",
    [
        STAMPED,
        ref("Stamped"),
        holding("id", "name", id=ref("Id"), name=TEXT),
        holding("id", "name", id={"allOf": [ref("Id")]}, name=TEXT),
        {"allOf": [ref("Stamped"), {"required": ["id"]}]},
        {"allOf": [ref("Plain"), {"properties": {"id": {"readOnly": True}}}]},
        {"anyOf": [ref("Stamped"), {"type": "null"}]},
    ],
)
def test_a_read_only_field_is_never_asked_for(call, depot, owner):
    top = {"components": {"schemas": SCHEMAS}}
    in_path = [{"name": "key", "in": "path", "schema": ref("Id")}]
    body = holding("id", id=ref("Id"), owners={"type": "array", "items": owner})

    done = call(
        document("post", "/{key}", body, top=top, parameters=in_path),
        {"key": "k", "owners": [{"name": "A"}]},
        {"key": "k", "owners": [{}]},
    )

    assert done.errors == [None, "invalid_arguments"]
    assert (depot.asked[0].path, depot.asked[0].json) == ("/k", {"owners": [{"name": "A"}]})


def test_a_composed_body_asks_for_no_read_only_field(call, depot):
    body = {"allOf": [ref("Stamped"), holding("id")]}

    call(document("post", body=body, top={"components": {"schemas": SCHEMAS}}), {"body": {"name": "A"}})

    assert depot.asked[0].json == {"name": "A"}


@pytest.mark.parametrize("is_whole", [False, True])
def test_a_form_body_follows_its_encoding(call, depot, is_whole):
    body = holding(text=TEXT, tags=TEXTS, ids=TEXTS, address={"type": "object"}, meta={"type": "object"})
    encoding = {"ids": {"explode": False}, "meta": {"style": "deepObject"}, "gone": {"style": "form"}}
    fields = {"text": "a&b é", "tags": ["x", "y"], "ids": ["1", "2"], "address": {"n": 1}, "meta": {"k": "v"}}

    call(
        document("post", body=body | {"minProperties": int(is_whole)}, media=FORM, encoding=encoding),
        {"body": fields} if is_whole else fields,
    )

    assert depot.asked[0].headers["content-type"] == FORM
    assert (
        depot.asked[0].body
        == b"text=a%26b+%C3%A9&tags=x&tags=y&ids=1,2&address=%7B%22n%22%3A1%7D&meta%5Bk%5D=v"
    )


def test_a_multipart_form_is_sent_without_its_files(api, call, depot):
    fields = {"text": TEXT, "tags": TEXTS, "photo": TEXT | {"format": "binary"}}
    source = document("post", body=holding(**fields), media="multipart/form-data")
    needs_a_file = document("post", body=holding("photo", **fields), media="multipart/form-data")

    call(source, {"text": "é\r\n--", "tags": ["x", "y"]})

    [asked] = depot.asked
    form = email.message_from_bytes(
        f"Content-Type: {asked.headers['content-type']}\r\n\r\n".encode() + asked.body
    )
    assert [
        (part.get_param("name", header="content-disposition"), part.get_payload(decode=True).decode())
        for part in form.get_payload()
    ] == [("text", "é\r\n--"), ("tags", "x"), ("tags", "y")]
    assert "photo is left out" in notes_on(api, source)[1]
    assert "files cannot be sent" in str(api.upload("tools/import", needs_a_file).json()["problems"])


def test_a_json_body_goes_under_the_type_that_the_document_names(call, depot):
    call(document("patch", body=holding(name=TEXT), media="application/merge-patch+json"), {"name": "A"})

    assert depot.asked[0].headers["content-type"] == "application/merge-patch+json"


def test_swagger_parameters_and_bodies(call, depot):
    top = {
        "basePath": "/v2",
        "parameters": {"Ids": {"name": "ids", "in": "path", "required": True, **TEXTS}},
        "definitions": {
            "Pet": holding("id", "name", id=TEXT | {"readOnly": True}, name=TEXT | {"x-nullable": True})
        },
    }
    source = swagger(
        "put",
        "/pets/{ids}",
        {"$ref": "#/parameters/Ids"},
        {"name": "csv", "in": "query", **TEXTS},
        {"name": "many", "in": "query", "collectionFormat": "multi", **TEXTS},
        {"name": "tabs", "in": "query", "collectionFormat": "tsv", **TEXTS},
        {"name": "n", "in": "query", "type": "integer", "maximum": 5, "exclusiveMaximum": True, "default": 1},
        {"name": "pet", "in": "body", "schema": {"$ref": "#/definitions/Pet"}},
        top=top,
    )
    arguments = dict.fromkeys(["ids", "csv", "many", "tabs"], ("a", "b")) | {"name": None}

    done = call(source, arguments, arguments | {"n": 5})

    assert done.errors == [None, "invalid_arguments"]
    assert depot.asked[0].path == "/v2/pets/a,b?csv=a,b&many=a&many=b&tabs=a%09b"
    assert depot.asked[0].json == {"name": None}


def test_swagger_forms_hosts_and_keys(api, call, depot):
    top = {
        "host": "pets.example",
        "basePath": "/v2",
        "schemes": ["http", "https"],
        "security": [{"key": []}],
        "securityDefinitions": {"key": {"type": "apiKey", "in": "query", "name": "token"}},
    }
    fields = [
        {"name": "name", "in": "formData", "required": True, **TEXT},
        {"name": "tags", "in": "formData", **TEXTS},
    ]
    source = swagger("post", "/pets", *fields, top=top)

    done = call(source, {"name": "A b", "tags": ["x", "y"]}, {})

    tool, notes = notes_on(api, source)
    assert (done.errors, depot.asked[0].body) == ([None, "invalid_arguments"], b"name=A+b&tags=x,y")
    assert (tool["implementation"]["url"], "?token" in notes) == ("https://pets.example/v2/pets", True)


@pytest.mark.parametrize(
    ("server", "base_url", "url", "noted"),
    [
        ("/api/v3", "http://a.test", "http://a.test/api/v3/items", ""),
        ("./v3/", "http://a.test/", "http://a.test/v3/items", ""),
        ("/v3", "http://a.test/gateway/v3", "http://a.test/gateway/v3/items", ""),
        ("/v3", "http://a.test/v4", "http://a.test/v4/items", "leaves out"),
        ("/v3", "http://a.test?api-version=1", "http://a.test/v3/items?api-version=1", ""),
        ("https://b.test/v3", "http://a.test", "http://a.test/items", "leaves out"),
        ("//b.test/v3", "", "https://b.test/v3/items", ""),
        ("/v3", "", "https://set-the-server.invalid/v3/items", "names no host"),
    ],
)
def test_the_server_and_the_base_url_make_the_url(api, server, base_url, url, noted):
    tool, notes = notes_on(api, document(top={"servers": [{"url": server}]}), base_url)

    assert tool["implementation"]["url"] == url
    assert (noted in notes, bool(notes)) == (True, bool(noted))


def test_keys_and_the_headers_that_we_set_are_not_arguments(api):
    schemes = {
        "session": {"type": "apiKey", "in": "cookie", "name": "sid"},
        "app": {"type": "apiKey", "in": "query", "name": "app"},
    }
    top = {"components": {"securitySchemes": schemes}, "security": [{"session": [], "app": []}]}
    headers = ["Accept", "content-type", "Content-Length", "Idempotency-Key", "Accept-Language"]
    parameters = [
        *({"name": name, "in": "header"} for name in headers),
        {"name": "app", "in": "query"},
        {"name": "theme", "in": "cookie"},
    ]

    tool, notes = notes_on(api, document("post", top=top, parameters=parameters))

    assert list(tool["parameters"]["properties"]) == ["Accept-Language"]
    assert "such as the header Cookie: sid=… with ?app." in notes
    assert "add the header Cookie: theme=…" in notes


@pytest.mark.parametrize("media", [FORM, "application/merge-patch+json"])
def test_an_imported_tool_survives_the_editor_and_an_export(api, client, media):
    parameters = [{"name": "a: b", "in": "query", "explode": False, "schema": TEXTS}]
    body = holding(stock={"default": 0})
    tool, _ = notes_on(api, document("patch", body=body, media=media, parameters=parameters), "http://a.test")
    page = f"/tools/{tool['id']}/"

    assert client.post(page, form_values(client.get(page))).status_code == 302
    [copy] = api.upload("tools/import", api.ok(f"tools/export?id={tool['id']}")).json()["tools"]

    assert tool["implementation"].keys() >= {"styles", "content_type", "omit_defaults"}
    assert copy["implementation"] == tool["implementation"]
