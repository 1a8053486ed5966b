import pytest

from tests.support.deployments import Deployment
from tests.support.vllm.served import Served, save_servable_model, train_each_kind


@pytest.fixture(scope="session")
def served(tmp_path_factory):
    folder = tmp_path_factory.mktemp("served")
    model = save_servable_model("llama", folder / "model")
    with Deployment(folder, [model], forked=True) as deployment:
        return Served(deployment, model, train_each_kind(deployment.api), folder)
