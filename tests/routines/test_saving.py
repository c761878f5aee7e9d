"""From a script that succeeded to one that stands alone and has parameters."""

import pytest

from codeact_app.routines import assembly, literals
from tests.support.desk import printed

SCRIPT = """from datetime import date
region = "Nörd"  # Which one.
rows = [{"region": "Nörd", "n": -5}, {"region": "Süd", "n": 5}]
since = [date(2026, 1, 31)]
print([row["n"] for row in rows if"Nörd"in row["region"]][0], f"{region:>5}", since, "/input/a.csv")
"""


def test_literals_become_names_and_the_script_does_the_same(capsys):
    found = literals.find(SCRIPT)
    assert [(each.name, each.type, each.value) for each in found[:3]] == [
        ("region", "string", "Nörd"),
        ("day", "date", "2026-01-31"),
        ("upload", "file", "/input/a.csv"),
    ]
    assert {"n", "region", ">5", 2026}.isdisjoint(each.value for each in found)
    code = literals.replace(SCRIPT, {each.name: each for each in found})
    assert not any(text in code for text in ("Nörd", "Süd", "-5", "2026"))
    exec(SCRIPT, original := {})
    exec(code, {each.name: each.value for each in found} | {"day": original["since"][0]})
    before, after = capsys.readouterr().out.splitlines()
    assert before == after


def test_the_settings_of_pythons_own_functions_are_not_offered():
    code = """
with open("/output/a.json", "w", encoding="utf-8") as file:
    for n, row in enumerate(sorted(await rows(days=7), reverse=True), 1):
        file.write(json.dumps(round(row["amount"] + 50, 2), indent=4))
"""
    assert [each.value for each in literals.find(code)] == ["/output/a.json", 7, 50]


@pytest.mark.parametrize(
    ("earlier", "last", "left_out"),
    [
        (["rows = [await lookup(key='a')]\nawait note(text=rows[0])\nprint(rows)"], "print(rows)", "note"),
        (
            ["rows = ['first try']", "import json\nrows = []\nrows.append(1)"],
            "print(json.dumps(rows))",
            "try",
        ),
        (["rate = 1\ndef tax(n):\n    return n * rate\nunused = 1", "rate = 2"], "print(tax(3))", "unused"),
        (["rows = [{}]\nfirst = rows[0]\nfirst['a'] = 1\nunused = 1"], "print(rows)", "unused"),
        (["seen = []\ndef see():\n    seen.append(1)\nsee()\nunused = 1"], "print(seen)", "unused"),
        (["total = 1\ntotal += 1\n1 / 0\ntotal = 'never'"], "total += 1\nprint(total)", "never"),
    ],
)
async def test_it_includes_what_it_took_from_earlier_scripts_and_no_more(desk, earlier, last, left_out):
    desk.configure(approval_mode="never_require")
    run = await desk.propose(earlier[0])
    for script in (*earlier[1:], last):
        await desk.follow_up(run, script)
    code = assembly.standing_alone(run.executions.order_by("number").last())
    assert left_out not in code
    assert printed(await desk.propose(code)) == printed(run).splitlines(keepends=True)[-1]
