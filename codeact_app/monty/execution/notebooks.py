"""Where the library keeps variables between a model's scripts: in memory, since Monty trusts a dump."""

import asyncio
from dataclasses import dataclass, field
from weakref import WeakKeyDictionary

from agent_framework import AgentSession

from codeact_app.monty.variables import Variables


@dataclass
class Notebook:
    variables: Variables = field(default_factory=Variables)
    turn: asyncio.Lock = field(default_factory=asyncio.Lock)  # Scripts sent together run one after another.


@dataclass(frozen=True)
class Notebooks:
    _by_session: WeakKeyDictionary[AgentSession, Notebook] = field(default_factory=WeakKeyDictionary)
    _without_session: Notebook = field(default_factory=Notebook)

    def for_one_run(self) -> "Notebooks":
        return Notebooks(self._by_session)

    def of(self, session: AgentSession | None) -> Notebook:
        return self._without_session if session is None else self._by_session.setdefault(session, Notebook())
