"""Each operation here has one habit of a vendor's published file."""

import email
import json
from urllib.parse import parse_qsl, unquote

import pytest

from codeact_app import tools
from codeact_app.monty import ToolError
from codeact_app.monty.prompt.descriptions import describe_tool
from tests.tools.rows import CORE, SECRET, refusal, row, script

FILE = b"""
openapi: 3.0.3
paths:
  /orders:
    post:
      operationId: addOrder
      requestBody:
        content:
          application/x-www-form-urlencoded:
            encoding: {lines: {style: deepObject, explode: true}, notes: {style: deepObject, explode: true}}
            schema: {properties: {lines: {type: array}, notes: {type: object}, paid: {type: boolean}}}
    get:
      operationId: listOrders
      parameters:
        - {name: Day, in: query}
        - {name: "Day<", in: query}
        - {name: "Day>", in: query}
        - {name: made, in: query, style: deepObject, schema: {anyOf: [{type: object}, {type: integer}]}}
        - {name: ids, in: query, style: pipeDelimited, schema: {type: array}}
        - {name: point, in: query, schema: {type: object}}
        - {name: where, in: query, content: {application/json: {schema: {type: array}}}}
        - {name: theme, in: cookie}
      responses:
        200:
          headers: {Link: {schema: {type: string}}}
          content:
            application/json:
              schema: {type: array, items: {required: [id], properties: {id: {type: integer}}}}
  /files/{path}:
    get:
      operationId: getFile
      parameters: [{name: path, in: path, required: true, x-multi-segment: true}]
    post:
      operationId: putFile
      parameters: [{name: path, in: path, required: true}]
      requestBody: {content: {application/octet-stream: {schema: {type: string, format: binary}}}}
    put:
      operationId: upload
      parameters: [{name: path, in: path, required: true}, {name: path, in: query}]
      requestBody:
        content:
          multipart/form-data:
            schema: {properties: {file: {type: string, format: binary}, purpose: {type: string}}}
  /labels:
    put:
      operationId: setLabels
      requestBody:
        content:
          application/json:
            schema:
              oneOf:
                - {type: object, properties: {labels: {type: array, items: {type: string}}}}
                - {type: object, properties: {labels: {type: array, items: {type: object}}}}
  /say:
    post:
      operationId: say
      security: [{bot: []}]
      parameters:
        - {name: token, in: header, required: true}
        - {name: name, in: query, schema: {type: string, pattern: '^\\p{L}+$'}}
components: {securitySchemes: {bot: {type: http, scheme: bearer}}}
"""


@pytest.fixture
def imported(web):
    found = {each.name: each for each in tools.openapi.read(FILE, web.url).operations}
    return lambda name, **keys: row("http", **found[name].config, **keys)


async def test_an_empty_body_that_fits_two_alternatives_is_not_sent(web, imported):
    with pytest.raises(ToolError, match="non-empty"):
        await tools.try_call(imported("set_labels"), "it", {"body": {}})
    await script('await it(body={"labels": ["bug"]})', imported("set_labels"))
    assert [json.loads(sent["body"]) for sent in web.requests] == [{"labels": ["bug"]}]


async def test_a_form_is_written_as_its_encoding_says(web, imported):
    await script('await it(lines=[{"sku": "a"}], notes={"k": "v"}, paid=True)', imported("add_order"))
    assert parse_qsl(web.requests[0]["body"]) == [("lines[0][sku]", "a"), ("notes[k]", "v"), ("paid", "true")]


async def test_a_query_is_written_in_each_of_its_styles(web, imported):
    code = 'await it(Day_below="b", Day_above="a", made={"gte": 5}, ids=[1, 2], point={"x": 1}, where=["a"])'
    await script(code, imported("list_orders"))
    assert unquote(web.requests[0]["target"]) == '/orders?Day<=b&Day>=a&made[gte]=5&ids=1|2&x=1&where=["a"]'
    assert "another argument" in await refusal(imported("list_orders"), Day="a", point={"Day": "b"})


def test_an_optional_part_that_cannot_be_sent_is_named():
    listing = tools.openapi.read(FILE, "https://example.com").operations[0]
    assert listing.left_out == ["the cookie theme"]


async def test_a_script_pages_by_link_and_can_go_nowhere_else(web, imported):
    as_json = {"content-type": "application/json"}
    link = f'</o?page=9>; rel="last", <{web.url}/more?key={CORE}&page=2>; rel="next"'
    web.routes["/orders"] = (200, {**as_json, "link": link}, b'[{"id": 1}]')
    web.routes["/more"] = (200, as_json, b'[{"id": 2, "undocumented": 3}]')
    tool = imported("list_orders", secret_query=["key"], secrets={"key": CORE})
    code = """
page = await it()
rows = page["body"]
while page["next_page"]:
    page = await it(next_page=page["next_page"])
    rows += page["body"]
print([each["id"] for each in rows], rows[1]["undocumented"])"""
    assert await script(code, tool) == "[1, 2] 3"
    assert web.requests[1]["target"] == f"/more?page=2&key={CORE}"
    assert '"id": int' in describe_tool(tools.build(tool)[0], "compact")
    assert "must come from" in await refusal(tool, next_page=f"{web.url}/admin:abc")
    assert len(web.requests) == 2


async def test_a_path_may_span_segments_only_where_the_file_says(web, imported):
    await script('await it(path="docs/a b.md")', imported("get_file"))
    assert web.requests[0]["target"] == "/files/docs/a%20b.md"
    for path in ("docs/../../admin", "/etc", "a//b"):
        assert "one segment" in await refusal(imported("get_file"), path=path)
    assert "one segment" in await refusal(imported("put_file"), path="docs/a")


async def test_bytes_are_sent_as_they_are(web, imported):
    await script(r'await it(path="a", body=b"\x89PNG")', imported("put_file"))
    await script(r'await it(path="a", path_2="b", file=b"\x89PNG", purpose="logo")', imported("upload"))
    plain, form = web.requests
    assert (plain["headers"]["content-type"], web.bodies[0]) == ("application/octet-stream", b"\x89PNG")
    head = f"content-type: {form['headers']['content-type']}\r\n\r\n".encode()
    parts = email.message_from_bytes(head + web.bodies[1]).get_payload()
    assert [(p.get_filename(), p.get_payload(decode=True)) for p in parts] == [
        (None, b"logo"),
        ("file", b"\x89PNG"),
    ]
    assert form["target"] == "/files/a?path=b"


async def test_a_credential_is_no_argument_and_a_foreign_pattern_blocks_nothing(web, imported):
    told = await script(
        'print((await it(name="é"))["target"])', imported("say", secrets={"Authorization": SECRET})
    )
    assert told == "/say?name=%C3%A9"
    assert web.requests[0]["headers"]["authorization"] == SECRET


SWAGGER = b"""
swagger: "2.0"
host: example.com
basePath: /v2
securityDefinitions: {app: {type: oauth2, flow: application, tokenUrl: "https://example.com/token"}}
security: [{app: []}]
paths:
  /pets:
    get:
      parameters: [{name: tags, in: query, type: array, items: {type: string}}]
      responses: {200: {schema: {$ref: "#/definitions/Pet"}}}
    post: {parameters: [{name: pet, in: body, required: true, schema: {$ref: "#/definitions/Pet"}}]}
    put: {parameters: [{name: ids, in: formData, type: array, collectionFormat: multi, required: true}]}
definitions: {Pet: {required: [name], properties: {name: {type: string}}}}
"""


async def test_a_swagger_2_file_is_read_too(web):
    api = tools.openapi.read(SWAGGER)
    assert (api.token_url, api.operations[0].config["url"]) == (
        "https://example.com/token",
        "https://example.com/v2/pets",
    )
    found = tools.openapi.read(SWAGGER, web.url).operations
    rows = [row("http", {"Authorization": SECRET}, name=each.name, **each.config) for each in found]
    await script(
        'await get_pets(tags=["a", "b"]); await post_pets(name="Rex"); await put_pets(ids=[1, 2])', *rows
    )
    sent = [(each["target"], each["body"]) for each in web.requests]
    assert sent == [("/pets?tags=a%2Cb", ""), ("/pets", '{"name":"Rex"}'), ("/pets", "ids=1&ids=2")]


def test_schemas_that_all_refer_to_each_other_are_cut_and_refuse_no_operation():
    fields = {f"to{n}": {"$ref": f"#/components/schemas/S{n}"} for n in range(40)}
    schemas = {f"S{n}": {"allOf": [{"type": "object"}, {"properties": fields}]} for n in range(40)}
    post = {"requestBody": {"content": {"application/json": {"schema": fields["to0"]}}}}
    paths = {f"/p{n}": {"post": post} for n in range(30)}
    data = json.dumps({"openapi": "3.0.1", "paths": paths, "components": {"schemas": schemas}}).encode()
    found = tools.openapi.read(data, "https://example.com").operations
    assert {(each.problem, len(each.config["parameters"])) for each in found} == {("", 40)}
    assert len(tools.openapi.read(data, "https://example.com", ("/p1",)).operations) == 11
