import asyncio
import gc
from contextlib import suppress

import pytest
import redis

from codeact_app.runtime import context
from codeact_app.runtime.relay import RelayLayer
from tests.support import services


@pytest.fixture
async def server():
    with services.redis() as server:
        yield server
        await context.cancel_all()


def process_on(server):
    return RelayLayer([{"address": str(server)}])


async def joined(layer, group):
    heard = asyncio.Queue()
    await layer.subscribe(group, heard.put_nowait)
    return heard


async def subscriptions_become(server, count):
    with redis.Redis.from_url(server) as client:
        async with asyncio.timeout(10):
            while len(client.pubsub_channels()) != count:
                await asyncio.sleep(0.01)


async def test_a_message_reaches_its_groups_sockets_in_another_process(server):
    web, worker = process_on(server), process_on(server)
    first, second, leaver, other = await asyncio.gather(*(joined(web, group) for group in "aaab"))
    await web.unsubscribe("a", leaver.put_nowait)
    await subscriptions_become(server, 3)
    await worker.group_send("a", {"text": "for a"})
    await worker.group_send("b", {"text": "for b"})
    heard = [(await each.get())["text"] for each in (first, second, other)]
    assert heard == ["for a", "for a", "for b"] and leaver.empty()


async def test_only_the_process_stays_subscribed_when_its_last_socket_leaves(server):
    web = process_on(server)
    heard = await joined(web, "a")
    await subscriptions_become(server, 2)
    await web.unsubscribe("a", heard.put_nowait)
    await subscriptions_become(server, 1)


async def test_retries_during_an_outage_keep_nothing_and_work_after_it(server):
    web = process_on(server)
    server.stop()

    async def queues_after(retries):
        for _ in range(retries):
            with pytest.raises(redis.ConnectionError):
                await web.subscribe("a", print)
            with suppress(redis.ConnectionError):
                await web.unsubscribe("a", print)
        gc.collect()
        return sum(type(each) is asyncio.Queue for each in gc.get_objects())

    assert await queues_after(1) >= await queues_after(50)
    server.start()
    heard = await joined(web, "a")
    await subscriptions_become(server, 1)
    await process_on(server).group_send("a", {"text": "back"})
    assert await heard.get() == {"text": "back"}
