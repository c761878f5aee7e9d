"""A year of made-up runs, written straight into the tables. Import it after Django is set up."""

import itertools
import json
import random
from datetime import timedelta

from django.contrib.auth.models import Group
from django.db import connection, transaction
from django.utils import timezone

from codeact_app.models import (
    Agent,
    AgentGroup,
    Approval,
    Connection,
    Effect,
    Event,
    Execution,
    Run,
    ToolUse,
    User,
)

EVENTS_A_RUN = 20
AGENTS, PEOPLE, TOOLS = 10, 30, 20
_TEXT_EVENTS = 3
_BATCH = 5000


def seed(run_count):
    """Every prompt has the word "report". `marks` says which have the other words that are searched for."""
    draw = random.Random(0)
    offline = Connection.objects.create(name="made-up", kind="offline")
    agents = [Agent.objects.create(name=f"agent-{n}", connection=offline) for n in range(AGENTS)]
    AgentGroup.objects.create(agent=agents[1], group=Group.objects.create(name="private"))
    User.objects.create(username="admin", role="admin")
    User.objects.create(username="operator", role="operator")
    people = [User.objects.create(username=f"requester-{n}", role="requester") for n in range(PEOPLE)]
    vocabulary = [
        "".join(draw.choices("abcdefghijklmnopqrstuvwxy", k=draw.randint(3, 9))) for _ in range(30_000)
    ]
    zipf = list(itertools.accumulate(1 / rank for rank in range(1, len(vocabulary) + 1)))

    def text(words):
        return " ".join(draw.choices(vocabulary, cum_weights=zipf, k=words))

    def skewed(choices):
        return choices[int(len(choices) * draw.random() ** 3)]

    now, stamp = timezone.now(), connection.ops.adapt_datetimefield_value
    for first in range(0, run_count, _BATCH):
        rows = {model: [] for model in (Run, Execution, Approval, ToolUse, Event)}
        for number in range(first, min(first + _BATCH, run_count)):
            at = now - timedelta(days=363) * (1 - number / run_count)
            run_id = f"{int(at.timestamp() * 1e6):013x}{number:010x}"
            agent, person = skewed(agents), skewed(people)
            marks = {
                "invoice": number % 33 == 0,
                "quarter": number % 5 == 0,
                "legacy": number < run_count / 10,
                "zanzibar": number == 7,
            }
            prompt = " ".join(["report", *(word for word, has in marks.items() if has), text(20)])
            answer = text(60)
            rows[Run].append(
                {
                    "id": run_id,
                    "agent_id": agent.id,
                    "agent_name": agent.name,
                    "requester_id": person.id,
                    "requester_name": person.username,
                    "title": prompt[:200],
                    "answer": answer,
                    "status": draw.choices(["completed", "failed", "cancelled"], [930, 69, 1])[0],
                    "created_at": stamp(at),
                    "status_at": stamp(at),
                    "last_seq": EVENTS_A_RUN,
                    "input_tokens": draw.randrange(20_000),
                    "output_tokens": draw.randrange(2000),
                    "cost": draw.random() / 20,
                    "active_seconds": draw.random() * 30,
                }
            )
            rows[Execution].append({"id": run_id, "run_id": run_id, "number": 1, "status": "succeeded"})
            rows[Approval].append(
                {
                    "id": run_id,
                    "run_id": run_id,
                    "execution_id": run_id,
                    "kind": "code",
                    "subject": '{"code":"","summary":{}}',
                    "capabilities": '{"tools":{},"mounts":{}}',
                    "status": "rejected" if draw.random() < 0.08 else "approved",
                    "created_at": stamp(at),
                    "expires_at": stamp(at),
                    "decided_at": stamp(at + timedelta(seconds=draw.lognormvariate(4.5, 2.5))),
                    "decided_via": "person",
                }
            )
            tools = {f"tool_{skewed(range(TOOLS))}" for _ in range(2)} | ({"rare"} if number == 7 else set())
            rows[ToolUse] += (
                {"run_id": run_id, "tool": tool, "calls": draw.randint(1, 5)} for tool in sorted(tools)
            )
            texts = {
                "prompt": {"text": prompt},
                "execution.proposed": {"code": text(80)},
                "message.completed": {"text": answer},
            }
            rows[Event] += (
                {"run_id": run_id, "seq": seq, "type": kind, "at": at.isoformat(), "data": json.dumps(data)}
                for seq, (kind, data) in enumerate(texts.items(), 1)
            )
        with transaction.atomic():
            for model, batch in rows.items():
                _insert(model, batch)
            _fill_events(rows[Run][0]["id"])


def seed_effects(each_run):
    """Refunds in every run, each to a customer of its own. `reasons` has the words searched for."""
    draw, stamp = random.Random(0), connection.ops.adapt_datetimefield_value
    runs = list(Run.objects.order_by("id").values_list("id", "created_at"))
    for place, (run_id, at) in enumerate(runs):
        rows = []
        for index in range(each_run):
            number = place * each_run + index + 1
            reasons = {"damaged": number % 33 == 0, "late": number % 5 == 0, "legacy": place < len(runs) / 10}
            arguments = {
                "customer": f"cus_{number}",
                "amount": round(draw.uniform(1, 900), 2),
                "reason": " ".join(["order", *(word for word, has in reasons.items() if has)]),
            }
            rows.append(
                {
                    "id": number,
                    "run_id": run_id,
                    "execution_id": run_id,
                    "approval_id": run_id,
                    "index": index,
                    "tool": "rare" if number == 7 else f"tool_{place % 3}",
                    "arguments": json.dumps(arguments),
                    "result": json.dumps({"id": f"re_{draw.getrandbits(48):x}", "status": "paid"}),
                    "outcome": draw.choices(["done", "failed", "unknown"], [9800, 199, 1])[0],
                    "authorised_via": "person",
                    "authorised_by": "operator",
                    "at": stamp(at),
                    "ended_at": stamp(at),
                }
            )
        with transaction.atomic():
            _insert(Effect, rows)


def _insert(model, rows):
    template = model()
    defaults = {
        field.column: field.get_db_prep_save(getattr(template, field.attname), connection)
        for field in model._meta.concrete_fields
        if field.column not in rows[0]
    }
    columns = ", ".join(map(connection.ops.quote_name, defaults | rows[0]))
    values = [list((defaults | row).values()) for row in rows]
    with connection.cursor() as cursor:
        if connection.vendor == "postgresql":
            with cursor.copy(f"COPY {model._meta.db_table} ({columns}) FROM STDIN") as copy:
                for row in values:
                    copy.write_row(row)
        else:
            marks = ", ".join(["%s"] * len(values[0]))
            cursor.executemany(f"INSERT INTO {model._meta.db_table} ({columns}) VALUES ({marks})", values)


def _fill_events(first_run_id):
    numbers = " UNION ALL ".join(f"SELECT {seq} AS seq" for seq in range(_TEXT_EVENTS + 1, EVENTS_A_RUN + 1))
    with connection.cursor() as cursor:
        cursor.execute(
            "INSERT INTO codeact_app_event (run_id, seq, type, at, data) "
            f"SELECT id, seq, 'message.delta', %s, %s FROM codeact_app_run CROSS JOIN ({numbers}) numbers "
            "WHERE id >= %s",
            [timezone.now().isoformat(), json.dumps({"turn": 1, "text": "a few words"}), first_run_id],
        )
