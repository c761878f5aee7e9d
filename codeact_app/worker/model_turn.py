"""One answer from the model: within its budgets and its window, streamed to watchers, retried if it drops."""

import asyncio
import logging
import random
from collections.abc import Awaitable, Callable, Sequence
from contextlib import suppress
from typing import Any, TypeVar

from agent_framework import Agent, AgentResponse, ChatResponse, Message

from codeact_app import connections
from codeact_app.connections import ModelFailure, Remedy, Usage, replay, usage
from codeact_app.connections.failures import ModelError
from codeact_app.connections.turns import Listener
from codeact_app.errors import NotFound, RunFailure, SetupError
from codeact_app.runs import events, images, model_history, spending
from codeact_app.runs.change import changing
from codeact_app.runs.event_types import HistoryShortened, ModelNotice, ModelRetry
from codeact_app.runs.proposals import Proposal
from codeact_app.runtime.database import db
from codeact_app.worker import compaction
from codeact_app.worker.drivers import AskModel
from codeact_app.worker.effect_record import describe_effects
from codeact_app.worker.journal import Journal
from codeact_app.worker.model_calls import take_calls
from codeact_app.worker.narrator import Narrator, shown_so_far
from codeact_app.worker.turn_record import Turn

logger = logging.getLogger(__name__)
T = TypeVar("T")

BACKOFF_SECONDS = (0.5, 1, 2, 4, 8)
_LONGEST_WAIT = 60
_MOST_REMEDIES = 5


async def ask_model(step: AskModel, journal: Journal) -> tuple[Turn, list[Proposal]]:
    history, shown, budgets = await db(
        lambda: (
            model_history.load(step.run.pk),
            shown_so_far(step.run),
            spending.budgets_for(step.run, step.setup.agent),
        )
    )
    if used_up := [budget for budget in budgets if budget.used_up]:
        raise RunFailure(used_up[0].describe())
    asking = _Asking(step, journal, history, shown)
    try:
        for budget in (each for each in budgets if each.running_low):
            await asking.notify("budget", f"{budget.holder} {budget.name}", budget.describe())
        return await asking.take_turn()
    except BaseException as error:
        if asking.used != Usage():
            await db(_charge_lost_turn, step, asking.used)
        if isinstance(error, ModelError):
            raise RunFailure(error.failure.message) from None
        raise


def _charge_lost_turn(step: AskModel, used: Usage) -> None:
    """Not fenced: the service bills a turn whoever has the run by now."""
    with suppress(NotFound), changing(step.run.pk) as change:
        spending.charge(change.run, step.setup.connection, used)
        change.run.indexed_seq = min(change.run.indexed_seq, change.run.last_seq - 1)  # Count it again.


class _Asking:
    def __init__(self, step: AskModel, journal: Journal, history: list[Message], shown: str) -> None:
        self._step, self._journal, self._history = step, journal, history
        self._connection = step.setup.connection
        self._narrator = Narrator(journal, step.run.turn, shown)
        self._begun = model_history.unfinished_answer(history)
        self.used = Usage()

    async def take_turn(self) -> tuple[Turn, list[Proposal]]:
        if room := compaction.room_when_full(self._history, self._connection, self._preamble):
            await self._shorten(room)
        response = await self._answer()
        (message,), counts = response.messages, response.usage_details or {}
        text = model_history.joined(self._begun, message.text)
        self._narrator.finish(text)
        read, written = counts.get("input_token_count") or 0, counts.get("output_token_count") or 0
        if usage.was_cut(self._history, read):
            await self.notify("context", self._connection.name, usage.cut_notice(self._connection, read))
        proposals, look_ups = await take_calls(message, self._step.sandbox)
        cut_off = response.finish_reason == "length"
        return Turn(message, text, cut_off, read + written, self.used, look_ups), proposals

    async def notify(self, kind: Any, about: str, text: str) -> None:
        """Each thing is said once in a run."""
        await self._journal.flush()
        said = await db(lambda: events.read(self._step.run.pk, types=[ModelNotice.type]))
        if not any((each["data"]["kind"], each["data"]["about"]) == (kind, about) for each in said):
            self._journal.add(ModelNotice(kind=kind, about=about, text=text))

    async def _answer(self) -> AgentResponse:
        for _ in range(_MOST_REMEDIES):
            try:
                return await self._retrying(self._stream)
            except ModelError as error:
                if not await self._apply_remedy(error.failure):
                    raise
        return await self._retrying(self._stream)

    async def _stream(self, client: Any) -> AgentResponse:
        sent = self._history
        if images.paths_in(sent):
            sent, unseen = await asyncio.to_thread(images.attach, sent, self._connection)
            await self._notify_unseen(unseen)
        agent = Agent(
            client=client,
            instructions=self._step.setup.instructions,
            id=self._step.run.agent_name,
            context_providers=[self._step.sandbox.provider],
            default_options=connections.options_for(self._connection),
        )
        self._narrator.restart()
        self._narrator.say(self._begun)
        return await agent.run(sent, client_kwargs={"listener": Listener(self._narrator.say, self._count)})

    async def _retrying(self, request: Callable[[Any], Awaitable[T]]) -> T:
        attempt = 0
        while True:
            try:
                async with connections.client_for(self._connection) as client:
                    return await request(client)
            except SetupError:
                raise
            except Exception as error:
                if (
                    self._journal.failure
                ):  # The narrator raised it inside the client, which took it for its own.
                    raise self._journal.failure from None
                failure = connections.explain_failure(error, self._connection)
            logger.warning("The model call failed: %s", failure.message)
            if attempt >= failure.retries:
                raise ModelError(failure)
            # Jitter keeps runs that were limited together from returning together.
            wait = min(
                failure.retry_after or BACKOFF_SECONDS[attempt] * random.uniform(1, 1.25), _LONGEST_WAIT
            )
            attempt += 1
            self._journal.add(ModelRetry(attempt=attempt, seconds=round(wait, 2), reason=failure.cause))
            await asyncio.sleep(wait)

    def _count(self, used: Usage) -> None:
        self.used += used

    async def _apply_remedy(self, failure: ModelFailure) -> bool:
        """Whether the history has changed, so that it is worth sending again."""
        history = self._history
        match failure.remedy:
            case Remedy.SHORTEN:
                return await self._shorten(usage.estimate_messages(history))
            case Remedy.DROP_IMAGES if paths := images.paths_in(history):
                await self._notify_unseen(dict.fromkeys(paths, failure.cause))
                await self._go_on_with([*map(images.without, history)])
            case Remedy.DROP_REASONING if any(map(replay.items_of, history)):
                await self._go_on_with(
                    [replay.plain(each) if replay.items_of(each) else each for each in history]
                )
            case _:
                return False
        return True

    async def _notify_unseen(self, reasons: dict[str, str]) -> None:
        for path, reason in reasons.items():
            await self.notify("image", path, f"The model was not shown {path}. {reason}")

    def _preamble(self) -> str:
        tool = self._step.sandbox.tool
        guide = tool.build_instructions(tools_visible_to_model=False)
        return self._step.setup.instructions + guide + tool.description

    async def _shorten(self, room: int) -> bool:
        effects = await db(describe_effects, self._step.run.pk, room // 6)
        shortened = await compaction.shorten(self._history, room, effects, self._ask_for_summary)
        if shortened:
            await self._go_on_with(shortened.messages, HistoryShortened(summary=shortened.summary))
        return shortened is not None

    async def _ask_for_summary(self, messages: Sequence[Message]) -> ChatResponse:
        options = connections.options_for(self._connection)
        unwatched = {"listener": Listener(on_usage=self._count)}
        return await self._retrying(
            lambda client: client.get_response(messages, options=options, client_kwargs=unwatched)
        )

    async def _go_on_with(self, history: list[Message], mark: HistoryShortened | None = None) -> None:
        """Stored at once: a failure of the turn must not lose a summary that was paid for."""

        def store() -> None:
            with changing(self._journal.run_id, self._journal.epoch) as change:
                model_history.remember_copy(change, history)
                if mark:
                    change.emit(mark)

        await self._journal.flush()
        await db(store)
        self._history = history
