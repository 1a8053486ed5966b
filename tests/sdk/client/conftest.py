import pytest

from probeserve import Client
from tests.support.proxy import proxy


@pytest.fixture
def relay(embedded):
    with proxy(embedded.api) as opened:
        yield opened


@pytest.fixture
def client(relay):
    with Client(relay.url) as opened:
        yield opened
