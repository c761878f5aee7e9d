import pytest


@pytest.fixture
def job(request):
    """The name under which this test's scripts write to the ledger."""
    return request.node.name
