import textwrap
from decimal import Decimal

import pytest
from agent_framework import FunctionTool
from pydantic import BaseModel

from codeact_app.monty import Allow, Answer, Hold, MontyExecuteCodeTool, Refuse, StandIn
from tests.monty.recorder import Recorder

START = """\
import json, csv, time; from decimal import Decimal; from datetime import datetime
rows = [{"order": n, "amount": n * 10} for n in range(3)]; out = []; bad = []; total = 0
"""


class Receipt(BaseModel):
    id: int
    fee: Decimal
    paid: bool


@pytest.fixture
def made():
    return []


@pytest.fixture
def tool(made, tmp_path):
    def untyped(name):
        async def call(**arguments):
            made.append((name, arguments))
            return {"id": "re_1", "status": "ok"}

        return FunctionTool(name=name, func=call, input_model={"type": "object"})

    def pay(order: int) -> Receipt:
        raise AssertionError

    return MontyExecuteCodeTool(
        tools=[pay, *map(untyped, ("refund", "notify", "read"))], workspace_root=tmp_path
    )


def planner():
    return Recorder(calls=lambda call: Allow() if call.tool == "read" else StandIn())


async def pause_of(tool, code):
    outcome = await tool.execute(START + code, Recorder(calls=lambda call: call.tool != "read" and Hold()))
    assert outcome.pause, outcome.text
    return outcome.pause.state


async def plan(tool, code, **budget):
    recorder = planner()
    found = await tool.look_ahead(await pause_of(tool, code), recorder, **budget)
    return found, [(call.tool, call.arguments) for call in recorder.reviewed if call.tool != "read"]


def loop(body, after=""):
    head = 'for row in rows:\n    r = await refund(order=row["order"])\n'
    return f"{head}{textwrap.indent(body, '    ')}\n{after}"


REFUNDS = [("refund", {"order": n}) for n in range(3)]


@pytest.mark.parametrize(
    "code",
    [
        loop('out.append(r["id"])', 'print(", ".join(out))'),
        loop('print(r.get("id"), r["a"]["b"], r.get("c", {}).get("d"), r["list"][1]["e"].upper())'),
        loop('if r["status"] == "ok":\n    out.append(r)\nelse:\n    1 / 0', "json.dumps(out)"),
        loop('if r["status"] not in ("failed", "paid") or r["code"] != 200: raise ValueError'),
        loop('if "error" in r:\n    raise ValueError(r["error"])\nassert r["ok"]'),
        loop('if r.get("error"):\n    bad.append(r["error"]["text"])\n    continue\nout.append(r["id"])'),
        loop('total += r["amount"]', 'print(f"{total:,.2f}")'),
        loop(
            'total += Decimal(str(r["amount"])) + round(r["fee"] * 2)',
            'print(f"{r[\'net\']:.2f}", "#" + r["id"])',
        ),
        loop("out.append(r)", 'print(sum(x["amount"] for x in out), sorted(out, key=lambda x: x["at"]))'),
        loop('out.append({"order": row["order"], "id": r["id"], "raw": r})', 'out[0]["raw"]["x"]["y"]'),
        loop('row["refund"] = r["id"]\nrow.update(r)\ndatetime.fromisoformat(r["at"])'),
        loop('for key, value in r.items(): print(key)\nout += r["lines"]'),
        loop("time.sleep(50)\nawait asyncio.sleep(50)"),
        loop('await read(order=row["order"])\nopen("log", "a").write(json.dumps(r) + r["id"])'),
        "def tidy(x): return str(x)\ndef show(x): print(x['a']['b'])\n"
        "for row in rows:\n    r = await refund(order=int(tidy(row['order'])))\n    show(r); tidy(r['id'])",
        "done = {}\nfor row in rows:\n    if row['order'] in done: continue\n"
        "    done[row['order']] = await refund(order=row['order'])\nfor k, v in done.items(): v['id']",
        "results = await asyncio.gather(*[refund(order=r['order']) for r in rows])\n"
        "for row, r in zip(rows, results):\n    if r['error']: bad.append(row)\n    else: r['id']",
        "async def one(row):\n    try:\n        return (await call_tool('refund', order=row['order']))['a']\n"
        "    except PermissionError:\n        return None\n"
        "[x['b'] for x in await asyncio.gather(*map(one, rows))]",
    ],
)
async def test_an_ordinary_batch_is_seen_to_its_end(tool, made, code):
    found, calls = await plan(tool, code)
    assert (found.reason, found.complete, calls) == (None, True, REFUNDS)
    assert {name for name, _ in made} <= {"read"}


async def test_a_declared_result_keeps_its_types(tool):
    code = "for n in range(2): r = await pay(order=n); assert r['paid'] is True; r['fee'].quantize(1)"
    found, calls = await plan(tool, code)
    assert (found.reason, len(calls)) == (None, 2)


@pytest.mark.parametrize(
    ("code", "seen"),
    [
        (loop('await notify(id=r["id"])'), 1),
        (loop('await read(id=r["id"][:4].upper())'), 1),
        (loop("await notify(text=f\"{r['amount'] * 2}\")"), 1),
        (loop("await notify(**r)"), 1),
        (loop('total += r["amount"]', "await notify(total=total)"), 3),
        (loop('if r["status"] != "ok": bad.append(row)', "await notify(failures=len(bad))"), 3),
        (loop('open("ids", "a").write(r["id"])', 'await read(ids=open("ids").read())'), 3),
        ("async def tell(x): await notify(id=x)\n" + loop('await tell(r["n"] + 1)'), 1),
    ],
)
async def test_it_stops_before_a_stand_in_is_sent(tool, made, code, seen):
    found, calls = await plan(tool, code)
    assert "needs the result of an earlier call" in found.reason
    assert (calls, made) == (REFUNDS[:seen], [])


async def test_a_count_of_results_is_known_beforehand(tool):
    found, calls = await plan(tool, loop("out.append(r)", "await notify(count=len(out))"))
    assert (found.reason, calls[-1]) == (None, ("notify", {"count": 3}))


@pytest.mark.parametrize(
    ("code", "count"),
    [
        (loop('if r["status"] == "ok":\n    text = str(row["order"])\n    await notify(text=text)'), 6),
        (loop('if r["status"] != "ok": continue\nawait notify(text="a")'), 6),
        (loop('if not r["ok"]: break'), 3),
        (loop('if r["status"] == "failed": bad.append(row)', "for row in bad: await notify(text='a')"), 3),
        (loop('while r["more"]: r = await notify(text="a")'), 3),
    ],
)
async def test_a_branch_on_a_stand_in_is_owned_up_to(tool, code, count):
    found, calls = await plan(tool, code)
    assert found.reason.startswith("Which calls follow depends on a result that line")
    assert len(calls) == count


@pytest.mark.parametrize(
    ("code", "budget", "reason"),
    [
        (loop("1 / 0"), {}, "the script failed on line 5: ZeroDivisionError"),
        (loop("pass"), {"max_calls": 2}, "only 2 calls"),
        (loop("while True: pass"), {"max_seconds": 0.2}, "only 0.2 seconds"),
        (loop("while await read(job=1): time.sleep(1)"), {}, "waits for read on line 5"),
    ],
)
async def test_it_says_why_it_stopped(tool, code, budget, reason):
    found, _ = await plan(tool, code, **budget)
    assert reason in found.reason
    assert not found.complete


async def test_the_supervisor_may_answer_refuse_or_stop(tool):
    code = (
        "for n in range(9):\n    try: print(await refund(order=n))\n    except PermissionError: print('no')"
    )
    verdicts = iter([Answer(7), Refuse("no"), Hold()])
    recorder = Recorder(calls=lambda call: next(verdicts))
    found = await tool.look_ahead(await pause_of(tool, code), recorder)
    assert (recorder.printed, found.reason) == (
        "7\nno\n",
        "The call to refund on line 4 must be decided first.",
    )


async def test_writes_are_held_aside_and_the_pause_stays_usable(tool, made, tmp_path):
    state = await pause_of(tool, 'log = open("log", "w"); log.write("a")\n' + loop('log.write(r["id"][-1:])'))
    [change] = (await tool.look_ahead(state, planner())).changes
    assert (change.path, change.before, change.after) == ("/input/log", b"a", b"a>>>")
    assert (tmp_path / "log").read_text() == "a"
    assert (await tool.resume(state, Recorder())).error is None
    assert ((tmp_path / "log").read_text(), made) == ("a111", REFUNDS)


@pytest.mark.slow
async def test_ten_thousand_rows_fit(tool):
    found, calls = await plan(
        tool, "for n in range(10_000): out.append((await refund(order=n))['id'])", max_seconds=120
    )
    assert (found.reason, len(calls)) == (None, 10_000)


@pytest.mark.parametrize(
    ("code", "survives"),
    [
        ("for r in rows:\n await refund()", False),
        ("for r in rows:\n try: await refund()\n except PermissionError: continue", True),
        ("for r in rows:\n try: await refund()\n except (KeyError, Exception): pass", True),
        ("for r in rows:\n try: await refund()\n except RuntimeError: pass", False),
        ("for r in rows:\n try: await refund()\n except OSError: break", False),
        ("for r in rows:\n try: await refund()\n except OSError: raise", False),
        ("try:\n [await refund() for r in rows]\nexcept PermissionError: pass", False),
        ("\nawait asyncio.gather(*[refund() for r in rows])", False),
        ("async def f():\n await refund()\nfor r in rows:\n try: await f()\n except OSError: pass", True),
        ("async def f():\n await refund()\nfor r in rows: await f()", False),
        (
            "async def f():\n try: await refund()\n except OSError: return 0\nfor r in rows: await f()",
            True,
        ),
        ("\nawait refund(", False),
    ],
)
def test_whether_a_batch_goes_on_after_a_refusal(tool, code, survives):
    assert tool.survives_refusal(code, 2) is survives
