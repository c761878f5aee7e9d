from tests.monty.recorder import run_program


def test_a_sync_tool_that_hangs_takes_nothing_from_others_and_does_not_block_the_exit():
    program = """
import asyncio, threading
from codeact_app.monty import MontyExecuteCodeTool

started = []
def hang() -> None:
    started.append(1)
    threading.Event().wait()
def add(a: int) -> int:
    return a + 1

async def main():
    tool = MontyExecuteCodeTool(tools=[hang, add])
    code = "await asyncio.gather(*[hang() for _ in range(256)])"
    greedy = [asyncio.create_task(tool.execute(code)) for _ in range(5)]
    while len(started) < 64:
        await asyncio.sleep(0.01)
    print((await tool.execute("await add(a=1)")).text)
    for script in greedy:
        script.cancel()
    await asyncio.wait(greedy)
    print((await tool.execute("await hang()")).text, len(started))
asyncio.run(main())
"""
    added, refused = run_program(program).splitlines()
    assert added == "2"
    assert refused.endswith("It was not called, because 64 earlier calls have not returned. 64")
