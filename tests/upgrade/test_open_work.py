"""Work that a released version left open, on either database, ends as it would have. See make_folder.py."""

import json
import subprocess
import tarfile
from pathlib import Path
from types import SimpleNamespace

import pydantic_monty
import pytest

from tests.support import services
from tests.support.browser import sessions
from tests.support.model_server import Reply
from tests.upgrade import tools
from tests.upgrade.make_folder import BATCH, CONNECTION, GRANTED, at_rest, installation, prompt

HERE = Path(__file__).parent
STORED = sorted([*HERE.glob("*-sqlite.tar.xz"), *HERE.glob("*-postgresql.tar.xz")])


class Upgraded(SimpleNamespace):
    def finish(self, name, person=None):
        """Approves all that is asked, and returns those requests."""
        run, asked = self.runs[name], []
        while pending := at_rest(self.operator, run):
            asked.append(pending[0])
            (person or self.operator).decide(pending[0]).raise_for_status()
        assert self.operator.ended(run)["status"] == "completed"
        return asked

    def printed(self, name):
        events = self.operator.events(self.runs[name], "execution.output")
        return "".join(event["data"]["text"] for event in events)

    def paid(self, prefix):
        payments = (self.site.data / tools.PAYMENTS).read_text().splitlines()
        return sorted(payment for payment in payments if payment.startswith(prefix))


@pytest.fixture(scope="module", params=STORED, ids=lambda path: path.name.removesuffix(".tar.xz"))
def upgraded(request, tmp_path_factory):
    folder = tmp_path_factory.mktemp("upgraded")
    with tarfile.open(request.param) as archive:
        archive.extractall(folder, filter="data")
    expected = json.loads((folder / "expected.json").read_text())
    dump = folder / "data/database.dump"
    with installation(folder, "postgresql" if dump.exists() else "sqlite") as (site, model):
        if url := site.env.get("DATABASE_URL"):
            subprocess.run([services.postgres_programs() / "pg_restore", "--dbname", url, dump], check=True)
            dump.unlink()
        site.apply(CONNECTION.format(model.endpoint()))
        site.serve()
        if url:
            site.worker()
        operator, teammate = map(site.client, expected["tokens"])
        shared = site.data / "mounts/shared"
        yield Upgraded(
            site=site, model=model, operator=operator, teammate=teammate, shared=shared, **expected
        )
        assert "Traceback" not in site.logs and not model.refusals


@pytest.fixture
def resumable(upgraded):
    if pydantic_monty.__version__.split(".")[:2] != upgraded.monty.split(".")[:2]:
        pytest.skip("A later Monty need not load these pauses; test_released_folders.py covers that.")
    return upgraded


def test_events_and_requests_are_as_they_were(upgraded):
    for name, run in upgraded.runs.items():
        assert upgraded.operator.events(run)[: len(upgraded.events[name])] == upgraded.events[name]
        if name == "built-in tool":
            continue  # Those change between versions, so its request may be issued again.
        now = upgraded.operator.pending(run)
        for before, after in zip(upgraded.pending[name], now, strict=True):
            assert {key: after[key] for key in before} == before


def test_every_page_of_every_run_opens(upgraded):
    cookie = {"Cookie": f"sessionid={sessions(upgraded.site, admin='admin')['admin']}"}
    paths = ["/inbox/", "/runs/?q=batch", "/effects/", "/overview/", "/admin/agents/", "/admin/rules/"]
    for name, run in upgraded.runs.items():
        paths += [
            f"/runs/{run}/{page}" for page in ("", "receipt/", "receipt.json", "export.md", "export.json")
        ]
        paths += [f"/approvals/{approval['id']}/" for approval in upgraded.pending[name]]
        paths += [f"/artifacts/{artifact['id']}/" for artifact in upgraded.operator.artifacts(run)]
    for path in paths:
        assert upgraded.operator.http.get(upgraded.site.url + path, headers=cookie).status_code == 200, path


def test_a_waiting_script_and_an_approved_one_run(upgraded):
    assert (len(upgraded.finish("waiting")), upgraded.printed("waiting")) == (1, "42\n")
    assert (upgraded.finish("queued"), upgraded.printed("queued")) == ([], "queued\n")


def test_a_follow_up_finds_the_runs_files(upgraded):
    run = upgraded.runs["finished"]
    (report,) = upgraded.operator.artifacts(run)
    assert upgraded.operator.download(report).decode() == "région,total\nnord,12\n"
    upgraded.operator.follow_up(run, prompt("print(open('/output/report.csv').read()[:6])"))
    upgraded.finish("finished")
    assert upgraded.printed("finished") == "région\n"


@pytest.mark.parametrize(("name", "output"), [("half voted", "voted\n"), ("edited script", "as edited\n")])
def test_a_second_vote_completes_the_first(upgraded, name, output):
    (approval,) = upgraded.finish(name, upgraded.teammate)
    votes = upgraded.operator.call("GET", f"/approvals/{approval['id']}")["votes"]
    assert [vote["by"] for vote in votes] == ["operator", "teammate"]
    assert upgraded.printed(name) == output


def test_a_rule_still_deletes_and_what_it_deleted_is_kept(upgraded):
    run = upgraded.runs["rule"]
    (kept,) = upgraded.operator.call("GET", f"/runs/{run}/artifacts", params={"kind": "earlier"})["items"]
    assert upgraded.operator.download(kept) == b"old"
    upgraded.operator.follow_up(run, prompt("import os\nos.remove('/shared/older.txt')"))
    assert upgraded.finish("rule") == []
    assert not (upgraded.shared / "older.txt").exists()


def test_a_half_done_batch_that_is_sent_again_pays_only_the_rest(upgraded):
    (upgraded.shared / "batch-3").write_text("30")
    upgraded.operator.follow_up(upgraded.runs["batch"], prompt(BATCH))
    upgraded.finish("batch")
    assert upgraded.paid("batch") == ["batch-1 10.50", "batch-2 20", "batch-3 30"]
    assert upgraded.printed("batch").endswith("paid-batch-1\npaid-batch-2\npaid-batch-3\n")


def test_a_paused_script_keeps_its_variables(resumable):
    assert (len(resumable.finish("paused")), resumable.printed("paused")) == (1, "before\n42\n")


@pytest.mark.parametrize(("name", "prefix"), [("gather", "gather"), ("gather, part decided", "part")])
def test_a_gather_pays_each_once_on_the_requests_that_it_had(resumable, name, prefix):
    asked = resumable.finish(name)
    assert [each["id"] for each in asked] == [each["id"] for each in resumable.pending[name]]
    assert resumable.paid(prefix) == [f"{prefix}-{n} {n}" for n in (1, 2, 3)]
    assert resumable.printed(name) == "6\n"


def test_a_script_goes_on_though_a_built_in_tool_has_changed_under_it(resumable):
    run = resumable.runs["built-in tool"]
    resumable.operator.decide(resumable.operator.next_approval(run))  # 409 if it has to be issued again.
    resumable.finish("built-in tool")
    assert resumable.paid("table") == ["table-1 1", "table-2 2"]
    assert resumable.printed("built-in tool") == "[{'name': 'later', 'due': 3}]\n"


def test_a_call_is_made_with_its_edited_arguments(resumable):
    assert len(resumable.finish("edited arguments", resumable.teammate)) == 1
    assert resumable.paid("edited") == ["edited 9"]


def test_an_allowance_outlasts_the_pause(resumable):
    assert len(resumable.finish("allowance")) == len(resumable.pending["allowance"])
    assert resumable.paid("allowance") == ["allowance-1 1", "allowance-2 2"]


def test_a_grant_passes_the_models_next_script(resumable):
    resumable.model.script(Reply(scripts=[GRANTED]))
    assert len(resumable.finish("grant")) == 1
    assert (resumable.shared / "granted.txt").read_text() == "written written "


def test_a_file_request_lets_the_write_happen(resumable):
    assert [each["kind"] for each in resumable.finish("file")] == ["file"]
    assert (resumable.shared / "asked.txt").read_text() == "asked"


def test_the_proof_holds_afterwards_and_the_doctor_agrees(upgraded):
    assert "Verified" in upgraded.site.command("verify").stdout
    upgraded.site.command("doctor")
