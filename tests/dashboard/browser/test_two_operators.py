"""Two operators work one inbox at once over a slow network, without waiting for their pages to catch up."""

import random

import pytest
from playwright.sync_api import expect

from tests.support.browser import intercept

# Full of the inbox's keys, and of the spaces and line ends that press a button.
REASONS = ["this is just a bad idea", "ja\nja ja", "a\na pea\nok", "ask jake a\n", "k a \np\n"]
REQUESTS = 24
STEPS = 70

# Notes each decision that the page sends, beside what its operator meant to do. A card can arrive between two
# of the test's calls, so the page itself notes which one a key was pressed on.
WATCH = """
window.sent = [];
window.shown = () => document.querySelector("#detail:not([inert])")?.dataset.approval;
addEventListener("keydown", () => { window.shownAtKey = shown() }, true);
addEventListener("submit", ({ target, submitter }) => {
  sent.push({ meant: window.meant, approval: target.action.split("/").at(-3), decision: submitter.value });
}, true);
"""


class Operator:
    """Types blind, a few keys at each step, so that the other's decisions and late replies land midway."""

    def __init__(self, page, chance):
        self.page, self.chance, self.held = page, chance, []
        page.evaluate(WATCH)
        intercept(page, "**/{approvals,inbox}/**", lambda route: self.held.append(route))
        self.keys = self.work()

    def shown(self):
        return self.page.evaluate("shown()")

    def mean(self, decision, approval=None):
        self.page.evaluate("meant => { window.meant = meant }", [decision, approval])

    def work(self):
        keyboard = self.page.keyboard
        while True:
            keyboard.press("Escape")
            choice = self.chance.choice(["approve", "reject", "reject", "edit", "j", "k"])
            if choice == "approve" and self.shown():
                expect(self.page.locator("#detail [aria-disabled]")).to_have_count(0)
                self.mean("approve", self.shown())
                keyboard.press("a")
                yield
                keyboard.press("Enter")
            elif choice in ("reject", "edit"):
                keyboard.press(choice[0])
                chosen = self.page.evaluate("shownAtKey")
                for word in self.chance.choice(REASONS).split(" "):
                    yield
                    keyboard.type(f"{word} ")
                if choice == "reject":
                    self.mean("reject", chosen)
                    keyboard.press("Control+Enter")
            elif choice in ("j", "k"):
                keyboard.press(choice)
            self.mean(None)
            yield

    def step(self):
        next(self.keys)
        while self.held and self.chance.random() < 0.7:
            self.held.pop(self.chance.randrange(len(self.held))).continue_()

    def finish(self):
        while self.held:
            self.held.pop().continue_()
        self.page.unroute_all(behavior="ignoreErrors")
        expect(self.page.locator("[data-busy]")).to_have_count(0)
        return self.page.evaluate("sent")


@pytest.mark.parametrize("seed", [1, 2])
def test_no_request_is_decided_that_its_operator_did_not_choose(office, browse, visit, seed):
    browse.allow("status of (409|422)")
    chance = random.Random(seed)
    runs = [office.propose(f"print({number})") for number in range(REQUESTS)]
    operators = {name: Operator(visit("/inbox/", name), chance) for name in ("operator", "admin")}
    for _ in range(STEPS):
        for operator in chance.sample([*operators.values()], 2):
            operator.step()

    sent = {name: operator.finish() for name, operator in operators.items()}
    for each in (each for all_sent in sent.values() for each in all_sent):
        assert each["meant"] == [each["decision"], each["approval"]], each
    decided = [event["data"] for run in runs for event in office.api.events(run, "approval.decided")]
    assert len(decided) >= 3
    for approval in decided:
        decision = {"approved": "approve", "rejected": "reject"}[approval["status"]]
        assert [decision, approval["id"]] in [each["meant"] for each in sent[approval["decided_by"]]]
