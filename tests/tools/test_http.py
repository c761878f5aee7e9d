import gzip
import itertools
import json
import tracemalloc

import pytest

from codeact_app import tools
from codeact_app.errors import SetupError
from tests.tools.rows import CORE, SECRET, call, faults, refusal, row, script

KEYED = {"secret_headers": ["X-Key"], "secret_query": ["key"], "secrets": {"X-Key": SECRET, "key": SECRET}}


async def test_a_script_calls_an_operation_with_typed_arguments(web):
    parameters = [
        {"name": "units", "type": "integer"},
        {"name": "note", "required": False},
        {"name": "from", "type": "array", "location": "query"},
        {"name": "X-Trace", "location": "header"},
    ]
    tool = row("http", url=web.url + "/orders/{id}?v=2", method="post", parameters=parameters, **KEYED)
    code = 'print((await it(id="a b?#", units=3, from_=["x&y", 2], X_Trace="t"))["headers"]["x-key"])'
    assert await script(code, tool) == "[secret]"
    (sent,) = web.requests
    assert sent["target"].startswith(f"/orders/a%20b%3F%23?v=2&from=x%26y&from=2&key={CORE}")
    assert (sent["method"], json.loads(sent["body"])) == ("POST", {"units": 3})
    assert (sent["headers"]["x-key"], sent["headers"]["x-trace"]) == (SECRET, "t")
    assert "units" in await script('await it(id="a", units="x", from_=[], X_Trace="t")', tool)
    assert len(web.requests) == 1


async def test_a_placeholder_in_the_query_is_escaped_or_left_out(web):
    tool = row("http", url=web.url + "/s?q={q}&n={n}", parameters=[{"name": "n", "required": False}])
    assert (await call(tool, q="a/b&n=1"))["target"] == "/s?q=a%2Fb%26n%3D1"


@pytest.mark.parametrize("value", ["", ".", "..", "../admin", "1/delete", "a\\b", "%2e%2e", "a%2Fb"])
async def test_an_argument_cannot_leave_its_path_segment(web, value):
    assert "one segment" in await refusal(row("http", url=web.url + "/orders/{id}/items"), id=value)
    assert web.requests == []


async def test_an_argument_cannot_add_a_header(web):
    tool = row("http", url=web.url, parameters=[{"name": "trace", "location": "header"}])
    assert "one line" in await refusal(tool, trace="a\r\nHost: other")


@pytest.mark.parametrize("host", ["127.0.0.1", "localhost", "2130706433", "[::ffff:127.0.0.1]"])
async def test_loopback_is_refused_under_any_name_unless_listed(web, settings, host):
    settings.CODEACT_PRIVATE_HOSTS = []
    assert "CODEACT_PRIVATE_HOSTS" in await refusal(row("http", url=f"http://{host}:{web.server_port}/"))
    assert web.requests == []


async def test_the_address_that_was_checked_is_the_one_connected_to(web, monkeypatch):
    import socket

    look_ups, real = [], socket.getaddrinfo

    def resolve(host, *rest, **options):
        look_ups.append(host)
        return real("127.0.0.1", *rest, **options)

    monkeypatch.setattr(socket, "getaddrinfo", resolve)
    reply = await call(row("http", url=f"http://shop.test:{web.server_port}/"))
    assert reply["headers"]["host"] == f"shop.test:{web.server_port}"
    assert look_ups == ["shop.test"]


async def test_the_servers_own_proxy_netrc_and_earlier_cookies_are_not_used(
    web, other_web, monkeypatch, tmp_path
):
    (netrc := tmp_path / "netrc").write_text("machine 127.0.0.1 login me password ambient")
    for name, value in {"http_proxy": other_web.url, "no_proxy": "", "NETRC": str(netrc)}.items():
        monkeypatch.setenv(name, value)
    web.routes["/login"] = (200, {"set-cookie": "session=1"}, b"")
    tool = row("http", domains=[web.url])
    assert "set-cookie" not in (await call(tool, url=f"{web.url}/login"))["headers"]
    assert not {"authorization", "cookie"} & set((await call(tool, url=web.url))["body"]["headers"])
    assert other_web.requests == []


async def test_a_script_fetches_only_listed_domains_with_listed_methods(web, other_web):
    tool = row("http", domains=[web.url], methods=["GET", "POST"])
    code = f'r = await it(url="{web.url}/a?x=1", method="POST", params={{"y": 2}}, body={{"n": 1}})\n'
    assert await script(code + 'print(r["status"], r["body"]["target"])', tool) == "200 /a?x=1&y=2"
    assert "is not allowed" in await refusal(tool, url=other_web.url)
    assert "user name" in await refusal(tool, url=f"{web.url}@127.0.0.1:{other_web.server_port}/")
    assert "method" in await refusal(tool, url=web.url, method="DELETE")
    assert "cannot set" in await refusal(tool, url=web.url, headers={"X-HTTP-Method-Override": "DELETE"})
    assert (len(web.requests), other_web.requests) == (1, [])


async def test_a_redirect_is_checked_again_and_carries_no_secret_to_another_origin(web, other_web):
    web.routes["/a"] = (307, {"location": "/b"}, b"")
    web.routes["/b"] = (303, {"location": f"{other_web.url}/c"}, b"")
    other_web.routes["/c"] = (302, {"location": f"{web.url}/d"}, b"")
    assert "redirect was not followed" in await refusal(row("http", url=f"{web.url}/a", **KEYED))
    assert other_web.requests == []
    web.requests.clear()
    await call(row("http", url=f"{web.url}/a", method="POST", domains=[other_web.url], **KEYED))
    assert [(sent["method"], CORE in str(sent)) for sent in web.requests + other_web.requests] == [
        ("POST", True),
        ("POST", True),
        ("GET", False),
        ("GET", False),
    ]


async def test_a_redirect_that_repeats_the_secret_to_another_origin_is_not_followed(web, other_web):
    web.routes["/a"] = (302, {"location": f"{other_web.url}/?key={SECRET}"}, b"")
    assert "holds a secret" in await refusal(
        row("http", url=f"{web.url}/a", domains=[other_web.url], **KEYED)
    )
    assert other_web.requests == []


async def test_a_redirect_to_a_listed_domain_at_a_private_address_is_refused(web, other_web, settings):
    settings.CODEACT_PRIVATE_HOSTS = ["localhost"]
    web.routes["/a"] = (302, {"location": other_web.url}, b"")
    tool = row("http", url=f"http://localhost:{web.server_port}/a", domains=[other_web.url])
    assert "private address" in await refusal(tool)
    assert (len(web.requests), other_web.requests) == (1, [])


async def test_a_redirect_loop_ends(web):
    web.routes["/a"] = (302, {"location": "/a"}, b"")
    assert "more than 5 times" in await refusal(row("http", url=f"{web.url}/a"))


async def test_endless_replies_and_compression_bombs_stop_at_the_cap(web):
    web.routes["/endless"] = (200, {}, itertools.repeat(b"x" * 65536))
    web.routes["/bomb"] = (
        200,
        {"content-encoding": "gzip, gzip"},
        gzip.compress(gzip.compress(bytes(2**26), 1)),
    )
    tool = row("http", url=web.url + "/{path}", max_result_bytes=100_000)
    assert "limit of 100,000 bytes" in await refusal(tool, path="endless")
    tracemalloc.start()
    try:
        assert "limit of 100,000 bytes" in await refusal(tool, path="bomb")
        assert tracemalloc.get_traced_memory()[1] < 2**24
    finally:
        tracemalloc.stop()


@pytest.mark.parametrize(
    ("media_type", "body", "shown"),
    [
        ("application/problem+json", b'{"a": 1}', "{'a': 1}"),
        ("text/csv; charset=iso-8859-2", "Łódź".encode("iso-8859-2"), "'Łódź'"),
        ("text/plain", "é".encode(), "'é'"),
        ("image/png", b"\x89P", r"b'\x89P'"),
        ("application/json", b"", "None"),
    ],
)
async def test_a_reply_is_json_text_or_bytes(web, media_type, body, shown):
    web.routes["/"] = (200, {"content-type": media_type}, body)
    assert await script("print(repr(await it()))", row("http", url=web.url)) == shown


@pytest.mark.parametrize("padding", [0, 1965])
async def test_an_error_reply_is_told_without_any_part_of_the_secret(web, padding):
    web.routes["/"] = (401, {}, f"{'x' * padding} Bad {SECRET}".encode())
    told = await refusal(row("http", url=web.url, **KEYED))
    assert told.startswith("The server answered 401.") and "Bad [sec" in told and CORE[:3] not in told


@pytest.mark.parametrize(
    ("config", "key", "words"),
    [
        ({}, "url", "Give a URL"),
        ({"url": "file:///etc/hosts"}, "url", "https://"),
        ({"url": "https://{host}/a"}, "url", "fixed name"),
        ({"url": "https://example.com{rest}"}, "url", "fixed name"),
        ({"url": "https://example.com:{port}/"}, "url", "Port"),
        ({"url": "https://me:word@example.com/"}, "url", "secret header"),
        ({"url": "http://example.com/", "secret_headers": ["X-Key"]}, "url", "unencrypted"),
        ({"url": "https://example.com/", "headers": {"Authorization": "x"}}, "headers", "secret_headers"),
        (
            {"url": "https://example.com/", "parameters": [{"name": "Host", "location": "header"}]},
            "parameters",
            "Host",
        ),
        (
            {"url": "https://example.com/", "parameters": [{"name": "a", "json_schema": "{"}]},
            "parameters",
            "item 1",
        ),
        ({"url": "https://example.com/", "colour": "red"}, "colour", "not permitted"),
        ({"domains": ["*"]}, "domains", "fixed name"),
        ({"domains": ["example.com/api"]}, "domains", "no path"),
        ({"domains": ["*.example.com"], "secret_headers": ["X-Key"]}, "domains", "one host"),
    ],
)
def test_a_fault_in_the_configuration_is_named_by_its_key(config, key, words):
    assert words in faults(row("http", **config))[key]


def test_a_tool_can_be_saved_without_its_secret_but_not_used():
    tools.validate(tool := row("http", url="https://example.com/", secret_headers=["X-Key"]))
    with pytest.raises(SetupError, match="X-Key is not set"):
        tools.build(tool)


def test_secrets_are_tied_to_the_origin_and_writes_ask_by_default():
    kind = tools.KINDS["http"]
    urls = ("https://example.com/a", "https://example.com:443/b", "https://example.org/a")
    same, again, other = (kind.destination(kind.Config(url=url)) for url in urls)
    assert same == again != other
    assert not kind.may_change_things(kind.Config(url=urls[0]))
    assert kind.may_change_things(kind.Config(domains=["example.com"], methods=["GET", "DELETE"]))


def test_a_host_listed_for_plain_http_may_be_in_any_case(settings):
    settings.CODEACT_PLAIN_HTTP_HOSTS = ["ERP.invalid"]
    tools.validate(row("http", url="http://erp.invalid/", secret_headers=["X-Key"]))


async def test_an_argument_may_be_called_self(web):
    tool = row("http", url=web.url, parameters=[{"name": "self"}])
    assert await script('print((await it(self="a"))["target"])', tool) == "/?self=a"
