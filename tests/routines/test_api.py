"""Through a real server, as a program and a receiver see it."""

import json

from tests.support.recorder import recorder
from tests.support.rest import wait_for
from tests.support.site import Site

CONFIGURATION = """
[agents.reporter]

[routines.count]
agent = "reporter"
code = "print(region, len(open(table).read()), open('/input/notes.txt').read())"
parameters = [{{ name = "region", type = "string" }}, {{ name = "table", type = "file" }}]
time_zone = "Asia/Taipei"

[receivers.hook]
kind = "webhook"
url = "{hook}"
on_waiting = false
secrets_from_env = {{ signing_secret = "CODEACT_PRIVATE_HOSTS" }}
"""


def test_a_program_starts_a_routine_with_files_and_receivers_hear_how_it_ended(tmp_path):
    with recorder() as hook, Site(tmp_path, CODEACT_PRIVATE_HOSTS="127.0.0.1") as site:
        site.apply(CONFIGURATION.format(hook=hook.url))
        site.serve()
        operator, requester = site.person("operator"), site.person("requester", "requester")

        def start(key, parameters='{"region": "North"}', notes=b"n"):
            files = {"table": ("t.csv", b"123"), "files": ("notes.txt" if notes else "other.txt", notes)}
            options = {
                "data": {"parameters": parameters},
                "files": files,
                "headers": {"Idempotency-Key": key},
            }
            return requester.request("POST", "/routines/count/runs", **options)

        first = start("a")
        assert (first.status_code, first.json()["driver"]) == (201, "routine")
        approval = operator.next_approval(run := first.json()["id"])
        assert (approval["kind"], approval["routine"]) == ("code", "count")
        assert start("a").json()["id"] == run
        assert start("a", '{"region": "South"}').status_code == start("b").status_code == 409
        assert {start("c", faulty).status_code for faulty in ("{", "[]", "{}", '{"region": 1}')} == {422}
        operator.decide(approval)
        assert requester.ended(run)["answer"].strip() == "North 3 n"
        failed = requester.ended(start("d", notes=b"").json()["id"])

        (listed,) = requester.call("GET", "/routines")["items"]
        assert (listed["name"], listed["approved"], listed["time_zone"]) == ("count", True, "Asia/Taipei")
        wait_for(lambda: len(hook.requests) == 2, "two notices")
        told = {(notice := json.loads(each.body))["event"]: notice for each in hook.requests}
        assert told["routine.completed"]["url"].endswith(f"/runs/{run}/")
        assert (told["run.failed"]["run"], told["run.failed"]["routine"]) == (failed["id"], "count")
