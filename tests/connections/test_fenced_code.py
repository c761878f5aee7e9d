import pytest

from codeact_app.connections.fences import fenced, python_blocks
from tests.connections.talk import Talk
from tests.support.model_server import Reply


@pytest.mark.parametrize(
    ("text", "blocks"),
    [
        ("```python\na = 1\n\nb = 2\n```\nand\n```py\nc\n```", ["a = 1\n\nb = 2", "c"]),
        ("Run this: ```Python\r\nprint(1)```", ["print(1)"]),
        ("1. First\n   ```python\n   if a:\n       b\n   ```", ["if a:\n    b"]),
        ("~~~ python3\na\n~~~~", ["a"]),
        ('````python\ntext = """\n```\n"""\n````', ['text = """\n```\n"""']),
        (
            '```python\nnote = """\n```json\n"""\nprint("```")\n```',
            ['note = """\n```json\n"""\nprint("```")'],
        ),
        ("```python\nsend()  # then ```\nundo()\n```", ["send()  # then ```\nundo()"]),
        ("````markdown\n```python\na\n```\n````", []),
        ("```json\n{}\n```\n```\na\n```\n```python\n\n```", []),
        ("```python\nhalf_a_script(", []),
        ("`" * 200_000 + " " * 200_000 + "!", []),
    ],
    ids=range(11),
)
def test_only_closed_python_blocks_count(text, blocks):
    assert python_blocks(text) == blocks


def test_text_cannot_close_its_own_fence():
    assert python_blocks(fenced("a\n```\nb", "python")) == ["a\n```\nb"]


async def test_a_fenced_block_is_the_call_and_its_result_comes_back_as_text(connection, server):
    connection.fenced_code = True
    proposal = "Here:\n```python\nprint(6 * 7)\n```\nwhich prints\n```python\n42\n```"
    server.script(Reply(proposal), Reply("I ran\n```python\nprint(6 * 7)\n```\nIt is 42."))
    talk = Talk(connection)
    await talk.say("What is 6 times 7?")
    assert talk.scripts == ["print(6 * 7)"]
    await talk.report("42")
    assert talk.scripts == [], "Quoting the script must not run it again."
    request = server.requests[1]
    assert "tools" not in request.body and "execute_code: Runs Python." in str(request.body)
    assert request.texts("assistant") == [proposal]
    assert request.texts("user") == ["What is 6 times 7?", "Result of the script:\n42"]


async def test_a_run_that_began_with_function_calls_goes_on_in_fenced_code(connection, server):
    server.script(Reply(scripts=["print(1)"]))
    talk = Talk(connection)
    await talk.say("Count")
    connection.fenced_code = True
    await talk.report("1")
    assert server.requests[1].texts("assistant") == ["```python\nprint(1)\n```"]
