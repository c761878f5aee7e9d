import pytest


@pytest.fixture
def weekly(desk):
    from tests.routines.weekly import Weekly

    return Weekly(desk)
