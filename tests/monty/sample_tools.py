from datetime import date
from decimal import Decimal
from typing import Literal

from agent_framework import tool
from pydantic import BaseModel


class User(BaseModel):
    id: int
    name: str
    joined: date
    manager: int | None = None


@tool
async def add(a: float, b: float = 0) -> float:
    return a + b


@tool
async def users() -> list[User]:
    return [
        User(id=1, name="first", joined=date(2024, 1, 2)),
        User(id=2, name="second", joined=date(2025, 3, 4), manager=1),
    ]


@tool
async def find(id: int) -> User | None:
    return User(id=id, name="found", joined=date(2024, 1, 2))


@tool
async def save(
    user: User, state: Literal["in progress", "done"] = "done", tags: list[str] | None = None
) -> str:
    return user.name


@tool
async def total(amounts: list[Decimal], day: date | None = None) -> Decimal:
    return sum(amounts, Decimal())


TOOLS = [add, users, find, save, total]
