import pytest
from pydantic_monty import MontyError, MountDir

from tests.monty.compat.like_python import in_python, in_sandbox, scripts_in

IDIOMS = scripts_in("idioms.txt")


@pytest.mark.parametrize("title", IDIOMS)
async def test_a_script_does_what_it_does_in_python(title):
    expected, expected_error = await in_python(IDIOMS[title])
    printed, error = await in_sandbox(IDIOMS[title])
    assert (printed, error and error.partition(":")[0]) == (expected, expected_error), error


@pytest.mark.parametrize("title", IDIOMS)
async def test_monty_alone_does_not(title, monty, tmp_path):
    """When this fails, delete the rule or the part of the library that the script is about."""
    printed, error = [], None
    with monty.checkout() as session, MountDir(host_path=tmp_path, virtual_path="/work") as mount:
        try:
            session.feed_run(IDIOMS[title], mount=mount, print_callback=lambda _, text: printed.append(text))
        except MontyError as raised:
            error = type(raised.exception()).__name__
    assert ("".join(printed), error) != await in_python(IDIOMS[title])
