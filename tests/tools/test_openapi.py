import json

import pytest
import yaml

from codeact_app.errors import Invalid
from codeact_app.tools import openapi
from tests.tools.rows import SECRET, refusal, row, script


def operations(*arguments):
    return openapi.read(*arguments).operations


SHOP = b"""
openapi: 3.0.3
servers: [{url: "https://{region}.example.com/v1/", variables: {region: {default: eu}}}]
security: [{key: []}]
paths:
  /shops/{shopId}/orders:
    parameters: [{$ref: "#/components/parameters/shop"}]
    get:
      operationId: listOrders
      summary: List orders.
      parameters:
        - {name: country, in: query, schema: {type: string, enum: ["NO", SE]}}
        - {name: page-size, in: query, schema: {type: integer, minimum: 0, exclusiveMinimum: true}}
    post:
      requestBody:
        required: true
        content: {application/json: {schema: {$ref: "#/components/schemas/Order"}}}
    put:
      requestBody: {required: true, content: {multipart/form-data: {}}}
    delete:
      parameters: [{$ref: "other.yaml#/reason"}]
components:
  securitySchemes: {key: {type: apiKey, in: header, name: X-Key}}
  parameters:
    shop: {name: shopId, in: path, required: true, schema: {type: integer}}
  schemas:
    Order:
      type: object
      required: [id, units]
      properties:
        id: {type: integer, readOnly: true}
        units: {type: integer}
        note: {type: string, nullable: true}
        replaces: {$ref: "#/components/schemas/Order"}
"""


def test_yaml_and_json_give_the_same_operations():
    found = operations(SHOP.replace(b'"NO"', b"NO"))
    assert found == operations(json.dumps(yaml.safe_load(SHOP)).encode("utf-8-sig"))
    assert [each.name for each in found[:2]] == ["list_orders", "post_shops_shop_id_orders"]
    assert found[0].config["url"] == "https://eu.example.com/v1/shops/{shopId}/orders"
    assert "does not name" in found[2].problem and "another file" in found[3].problem


async def test_imported_operations_work_from_a_script(web):
    listing, adding = (
        row("http", {"X-Key": SECRET}, name=name, **operation.config)
        for name, operation in zip(("find", "add"), operations(SHOP, web.url), strict=False)
    )
    code = 'await find(shopId=7, country="NO", page_size=5)\nawait add(shopId=7, units=2, note=None)'
    await script(code, listing, adding)
    assert [(sent["target"], sent["headers"]["x-key"]) for sent in web.requests] == [
        ("/shops/7/orders?country=NO&page-size=5", SECRET),
        ("/shops/7/orders", SECRET),
    ]
    assert json.loads(web.requests[1]["body"]) == {"units": 2, "note": None}
    assert "page_size" in await refusal(listing, "find", shopId=7, page_size=0)


AWKWARD = """
openapi: 3.1.0
paths:
  /a:
    get:
      operationId: 注文
      parameters:
        - {name: ids, in: query, explode: false, schema: {type: array, items: {type: integer}}}
        - {name: tag, in: query, schema: {type: array, items: {type: string}}}
        - {name: at, in: query, schema: {type: string, enum: [12:30, 010]}}
        - {name: filter, in: query, style: deepObject, schema: {type: object}}
  /b: {$ref: "#/components/pathItems/list"}
  /c: {$ref: "#/components/pathItems/list"}
  /d: {$ref: "paths/d.yaml"}
  /e:
    get:
      parameters: [{name: ids, in: query, required: true, style: matrix, schema: {type: array}}]
components:
  pathItems: {list: {get: {operationId: list}}}
""".encode()


def test_every_operation_is_listed_under_a_name_of_its_own():
    found = operations(AWKWARD, "https://example.com")
    assert [each.name for each in found] == ["get_a", "list", "list_2", "d", "get_e"]
    assert "another file" in found[3].problem and "ids in the style matrix" in found[4].problem


async def test_query_parameters_are_sent_as_the_file_says(web):
    tool = row("http", {}, name="find", **operations(AWKWARD, web.url)[0].config)
    await script('await find(ids=[1, 2], tag=["x", "y"], at="12:30")\nawait find(at="010")', tool)
    assert [sent["target"] for sent in web.requests] == ["/a?ids=1%2C2&tag=x&tag=y&at=12%3A30", "/a?at=010"]


@pytest.mark.parametrize(
    ("data", "words"),
    [
        (b"a,b", "not an OpenAPI file"),
        (b"{broken", "neither JSON nor YAML"),
        (b"!!python/name:os.getcwd", "neither JSON nor YAML"),
        (b"- " * 100_000, "nest"),
    ],
    ids=range(4),
)
def test_other_files_are_refused_with_the_reason(data, words):
    with pytest.raises(Invalid, match=words):
        operations(data)


def test_aliases_that_multiply_are_refused():
    levels = "".join(f"x{n + 1}: &x{n + 1} [{f'*x{n},' * 9}]\n" for n in range(12))
    parameter = "{name: a, in: query, schema: {enum: *x12}}"
    text = f"openapi: 3.1.0\nx0: &x0 [a]\n{levels}paths: {{/a: {{get: {{parameters: [{parameter}]}}}}}}"
    assert "too large" in operations(text.encode(), "https://example.com")[0].problem


@pytest.mark.parametrize("server", ["/v1", "v1/", "./v1"])
@pytest.mark.parametrize("base", ["https://example.invalid", "https://example.invalid/v1/"])
def test_a_base_url_keeps_the_path_of_a_relative_server(server, base):
    document = {"openapi": "3.0.0", "servers": [{"url": server}], "paths": {"/pets": {"get": {}}}}
    (operation,) = operations(json.dumps(document).encode(), base)
    assert operation.config["url"] == "https://example.invalid/v1/pets"
