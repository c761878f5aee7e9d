from html import unescape

import pytest

from codeact_app.models import Agent, Policy, Rule, Tool
from dashboard.rendering.clauses import in_words
from tests.dashboard.admin.helpers import apply, controls, in_thread, page_of, submit
from tests.dashboard.admin.test_policies import ALLOW, DENY, SHOP

pytestmark = pytest.mark.slow

ADD = "/admin/policies/add/?tool=refund"


@pytest.fixture
def shop(installation):
    apply(SHOP)


def conditions(*rows):
    columns = zip(("argument", "test", "value"), zip(*rows, strict=True), strict=True)
    return {f"conditions-{key}": list(cells) for key, cells in columns}


def reviewed_and_saved(panel, url, **fields):
    review = submit(panel, url, **fields)
    assert not review.context["form"].errors
    return panel.post(url, controls(review), follow=True)


@pytest.mark.parametrize(
    ("rows", "when"),
    [
        (
            [("amount", "is less than", " 49.99 "), ("urgent", "is", "No")],
            "amount < 49.99 and urgent == False",
        ),
        ([("amount", "is at least", "-5")], "amount >= -5"),
        ([("customer", "is none of", "7, Müller")], "customer not in ['7', 'Müller']"),
        ([("customer", "is", "' or True or '")], "customer == \"' or True or '\""),
        ([("customer", "does not end with", "@example.com")], "not customer.endswith('@example.com')"),
        ([("customer", "contains", "test")], "'test' in customer"),
    ],
)
def test_menus_build_a_condition_and_show_it_again(shop, panel, rows, when):
    reviewed_and_saved(panel, ADD, name="p", then="deny", **conditions(*rows))
    assert Policy.objects.get().when == when
    shown = controls(panel.get(page_of(Policy.objects.get())))
    assert (shown["shape"], shown["conditions-test"]) == (["simple"], [test for _, test, _ in rows])


@pytest.mark.parametrize(
    ("fields", "fault"),
    [
        (conditions(("amount", "is less than", "")), "lacks a value"),
        (conditions(("amount", "is less than", "1,000")), "Write it as 1234.5"),
        (conditions(("amount", "is one of", "1,000")), "Write it as 1234.5"),
        (conditions(("customer", "is less than", "5")), "is for numbers"),
        (conditions(("urgent", "is", "perhaps")), "either yes or no"),
        ({f"conditions-{key}": [] for key in ("argument", "test", "value")}, "Add a condition"),
        ({"shape": "python", "when": " "}, "Write an expression"),
        ({"shape": "python", "when": "amout < 5"}, "Did you mean 'amount'"),
        ({"shape": "every", "capped": "yes"}, "a number above 0"),
    ],
)
def test_a_half_filled_form_never_allows_every_call(shop, panel, fields, fault):
    errors = submit(panel, ADD, name="p", then="allow", **fields).context["form"].errors
    assert "__all__" not in errors and fault in unescape(errors.as_text())


@pytest.mark.parametrize(
    "when", ["0 < amount < 50", "customer == 'a, b ' and amount < 1e3", "customer in ['a,b']"]
)
def test_a_condition_that_menus_cannot_hold_stays_python(shop, panel, when):
    page = page_of(apply(f'{DENY}when = "{when}"')[0].row)
    assert controls(panel.get(page))["shape"] == ["python"]
    assert "Nothing was changed" in reviewed_and_saved(panel, page).text


def test_a_policy_that_is_changed_after_its_review_is_reviewed_again(shop, panel):
    review = submit(panel, ADD, name="p", then="allow", **conditions(("amount", "is less than", "5")))
    changed = panel.post(ADD, controls(review) | {"conditions-value": "5000"})
    assert "less than 5000" in changed.text and not Policy.objects.exists()


def test_one_function_of_an_mcp_server_is_chosen_first(shop, panel):
    url = "/admin/policies/add/?tool=stock&function=stock_reset"
    assert url.partition("?")[2] in unescape(panel.get("/admin/policies/add/").text)
    reviewed_and_saved(panel, url, name="p", then="deny")
    assert Policy.objects.get().function == "stock_reset"


async def test_the_review_says_what_would_have_happened_to_real_calls(desk, panel):
    for copies, approve in ((1, False), (2, True), (2, True), (9, True)):
        await desk.approve(await desk.run(f"await send(to='a', copies={copies})"), approve)
    fields = {"name": "p", "then": "allow", "capped": "yes", "cap__max": "4", "cap__sum": "copies"}
    fields |= conditions(("copies", "is less than", "5"))
    review = await in_thread(submit, panel, "/admin/policies/add/?tool=send", **fields)
    counts = [(group["label"].split(",")[-1].strip(), group["count"]) for group in review.context["groups"]]
    assert counts == [("made without asking", 2), ("past the cap", 1), ("and so left as they were", 1)]
    assert "A person refused 1 of the calls" in review.text
    assert len(desk.calls) == 3 and not Policy.objects.exists()


def test_an_agents_page_says_what_runs_unasked_and_who_decides(shop, panel, operator, teammate):
    apply(
        ALLOW + 'when = "amount < 50"\ncap = { sum = "amount", max = 1000, per = "day", by = "customer" }\n'
        '[policies.large]\ntool = "refund"\nwhen = "amount > 500"\nthen = "ask"\napprovers = "finance"\n'
        '[agents.other]\nconnection = "scripted"\n'
        '[policies.elsewhere]\ntool = "refund"\nagent = "other"\nthen = "deny"\n'
        '[rules.refunds]\nagent = "support"\ntools = ["refund", "stock"]'
    )
    operator.groups.add(Policy.objects.get(name="large").approvers)
    page = panel.get(page_of(Agent.objects.get(name="support")) + "summary/")
    said = {heading: [line[0] for line in lines] for heading, lines in page.context["sections"].items()}
    assert said["Scripts"][:2] == [
        "A script that only calls refund starts without asking.",
        "Any other script waits for a person.",
    ]
    assert said["Tool calls"] == [
        "A call of refund where “amount” is more than 500 waits for a person from finance.",
        "A call of refund where “amount” is less than 50 is made without asking, "
        "up to a total amount of 1,000 a day for each customer. Past that, it waits.",
        "Any other call of refund waits for a person.",
    ]
    assert "as one plan" in said["In a running script"][0]
    assert "Its requests can be decided by admin, operator or teammate." in said["Who decides"]
    assert "What waits for finance can be approved by operator." in said["Who decides"]
    assert page_of(Rule.objects.get()) in page.text and page_of(Tool.objects.get(name="refund")) in page.text

    Agent.objects.filter(name="support").update(approval_expiry_seconds=3600)
    Policy.objects.filter(name="large").update(required_approvals=2)
    page = panel.get(page_of(Agent.objects.get(name="support")) + "summary/")
    assert "nobody decides in 1 hour is rejected" in page.text
    assert "approved by operator. That is too few for a call that needs 2" in page.text


@pytest.mark.parametrize(
    ("when", "words"),
    [
        ("0 < amount <= 50", "“amount” is more than 0 and “amount” is at most 50"),
        ("-5 <= amount < 5", "“amount” is at least -5 and “amount” is less than 5"),
        ("50 > amount > 0", "50 > amount > 0"),
        ("low < amount < 50", "low < amount < 50"),
    ],
)
def test_a_range_is_put_into_words_or_left_as_it_is(when, words):
    assert in_words(when) == words


def test_the_review_points_out_negative_amounts_and_an_empty_group(shop, panel):
    small = ("amount", "is less than", "50")
    assert "negative amount" in submit(panel, ADD, name="p", then="allow", **conditions(small)).text
    bounded = conditions(small, ("amount", "is more than", "0"))
    assert "negative" not in submit(panel, ADD, name="p", then="allow", **bounded).text
    assert (
        "nobody can decide" in submit(panel, ADD, name="p", then="ask", approvers="finance", **bounded).text
    )
