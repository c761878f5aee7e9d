import pytest
from pydantic_monty import Monty


@pytest.fixture(scope="module")
def monty():
    with Monty() as pool:
        yield pool
