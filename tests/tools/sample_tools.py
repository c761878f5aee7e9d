import asyncio
from dataclasses import dataclass
from datetime import date
from shutil import rmtree  # noqa: F401

from agent_framework import FunctionInvocationContext, tool
from pydantic import BaseModel


class Order(BaseModel):
    day: date
    units: int


@dataclass
class Quote:
    year: int
    price: float


def quote(order: Order, each: float = 2.5) -> Quote:
    """Price an order."""
    return Quote(order.day.year, order.units * each)


async def wait(seconds: float) -> str:
    await asyncio.sleep(seconds)
    raise TimeoutError("the tool's own")


def repeat(text: str, times: int) -> list[str]:
    return [text] * times


def who(ctx: FunctionInvocationContext) -> str:
    return ctx.function.name


@tool(approval_mode="always_require", max_invocations=2)
def pay(amount: int) -> int:
    """Pay."""
    return amount


def _hidden():
    pass
