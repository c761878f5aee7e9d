"""Gives the desk's agent a tool that pays, and makes batches and policies for it."""

from django.contrib.auth.models import Group

from codeact_app.models import Policy, Tool
from tests.support import desk_tools


def batch(*amounts, catching=False, then=""):
    """A loop that refunds the customers c1, c2 and so on, and uses each result."""
    call = "r = await refund(customer=f'c{n}', amount=amount); ids.append(r['id'])"
    body = f"try:\n        {call}\n    except Exception as error:\n        print(error)" if catching else call
    return f"ids = []\nfor n, amount in enumerate({list(amounts)}, 1):\n    {body}\nprint(ids)\n{then}"


def outcomes(run):
    return list(run.effects.order_by("id").values_list("outcome", flat=True))


class Bank:
    def __init__(self, desk):
        self.desk = desk
        self.trouble, self.keys = desk_tools.TROUBLE, desk_tools.KEYS
        self.trouble.clear()
        self.keys.clear()
        config = {"function": f"{desk_tools.__name__}:refund"}
        self.tool = Tool.objects.create(name="refund", kind="python", config=config)
        desk.agent.tools.add(self.tool)

    @property
    def paid(self):
        return [customer for tool, customer in self.desk.calls if tool == "refund"]

    def policy(self, name, then, when="", **fields):
        return Policy.objects.create(name=name, tool=self.tool, when=when, then=then, **fields)

    def finance(self, *members):
        group = Group.objects.create(name="finance")
        group.members.set(members)
        return group

    async def send_again(self, run, script):
        """Follows up with a script, and approves its code."""
        return await self.desk.approve(await self.desk.follow_up(run, script))
