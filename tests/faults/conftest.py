import psycopg
import pytest

from tests.support.deployments import Deployment
from tests.support.processes import Postgres


@pytest.fixture(scope="session")
def own_postgres():
    with Postgres() as server:
        yield server


@pytest.fixture(scope="session")
def cluster(tmp_path_factory, tiny_folder, own_postgres):
    """A deployment to break, apart from the one that other tests share."""
    folder = tmp_path_factory.mktemp("faults")
    settings = {"lease_seconds": 4, "max_queued_texts": 99, "batch_tokens": 256}
    settings |= {"decision_queue_mb": 1}
    with Deployment(
        folder, [tiny_folder("llama")], own_postgres, forked=True, **settings
    ) as deployment:
        deployment.api.train(alias="standing", specs=[{"method": "covariance", "rank": 4}])
        yield deployment


@pytest.fixture
def sql(cluster):
    with psycopg.connect(cluster.settings["database_url"], autocommit=True) as connection:
        yield connection
