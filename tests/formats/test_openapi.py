"""Whole OpenAPI documents, imported as they are written."""

from tests.support.replies import chat

DOCUMENT = """
openapi: 3.0.3
servers: [{url: /v1}]
security: [{key: []}]
paths:
  /shelves/{shelf}:
    parameters: [{$ref: "#/components/parameters/Shelf"}]
    get:
      parameters: [{name: X-Trace, in: header, schema: {type: string}}, {name: X-Api-Key, in: header}]
    put:
      operationId: shelves.replace
      summary: Replace a shelf.
      parameters: [{name: dry, in: query, schema: {type: boolean}}]
      requestBody: {content: {application/json: {schema: {$ref: "#/components/schemas/Box"}}}}
    patch:
      requestBody:
        required: true
        content: {application/json: {schema: {type: array, items: {$ref: "#/components/schemas/Box"}}}}
    post:
      requestBody: {content: {multipart/form-data: {}}}
    delete:
      parameters: [{$ref: other.yaml}]
components:
  securitySchemes: {key: {type: apiKey, in: header, name: X-Api-Key}}
  parameters: {Shelf: {name: shelf, in: path, schema: {type: integer}}}
  schemas:
    Unused: {}
    Box:
      type: object
      required: [id, label]
      properties:
        id: {type: integer, readOnly: true}
        label: {type: string, nullable: true}
        code: {type: string, format: password}
        inside: {type: array, items: {$ref: "#/components/schemas/Box"}}
"""


def test_each_operation_is_an_http_tool_that_stands_alone(api):
    answer = api.upload("tools/import", DOCUMENT).json()

    get, put, patch = answer["tools"]
    assert [(tool["name"], tool["confirm"]) for tool in answer["tools"]] == [
        ("get_shelves_shelf", False),
        ("shelves_replace", True),
        ("patch_shelves_shelf", True),
    ]
    assert list(get["parameters"]["properties"]) == ["shelf", "X-Trace"]
    assert (put["parameters"]["required"], put["sensitive"]) == (
        ["shelf", "label"],
        ["code", "inside.code", "inside.inside.code"],
    )
    assert (list(patch["parameters"]["$defs"]), patch["implementation"]["body"]) == (["Box"], "body")
    assert [
        "multipart" in answer["problems"][0]["message"],
        "other.yaml" in answer["problems"][1]["message"],
    ] == [True, True]
    assert {"It needs a credential, such as the header X-Api-Key."} < {
        note["message"] for note in answer["notes"]
    }


def test_the_tools_make_the_requests_that_the_document_describes(api, depot):
    session = api.chat(*api.upload(f"tools/import?base_url={depot.url}/v1", DOCUMENT).json()["tools"])
    box = {"label": None, "inside": [{"id": 1, "label": "a"}]}

    waiting = session.turn(
        chat(
            ("get_shelves_shelf", {"shelf": 1, "X-Trace": "t"}),
            ("shelves_replace", {"shelf": 2, "dry": True, **box}),
        )
    )
    session.decide(waiting["pending"][0])

    get, put = depot.asked
    assert (get.path, get.headers["x-trace"]) == ("/v1/shelves/1", "t")
    assert (put.method, put.path, put.json) == ("PUT", "/v1/shelves/2?dry=true", box)


AWKWARD = """
openapi: 3.1.0
paths:
  /users/{name}:
    get: {parameters: ["#/components/parameters/id"]}
    put:
      requestBody:
        content:
          application/merge-patch+json:
            schema:
              required: [id, name]
              properties:
                id: {readOnly: true}
                name: {type: string}
                secret: {format: password}
                billing: &address {$ref: "#/components/schemas/Address"}
                shipping: *address
components: {schemas: {Address: {type: object}}}
"""


def test_a_whole_body_keeps_its_passwords_and_aliases_and_a_slip_costs_one_operation(api):
    answer = api.upload("tools/import", AWKWARD).json()

    [tool] = answer["tools"]
    body = tool["parameters"]["properties"]["body"]
    assert (tool["sensitive"], body["required"]) == (["body.secret"], ["name"])
    assert body["properties"]["shipping"] == {"$ref": "#/$defs/Address"}
    assert "not written as OpenAPI defines" in str(answer["problems"])
    assert "merge-patch" in str(answer["notes"])
