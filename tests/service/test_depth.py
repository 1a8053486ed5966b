"""A deployment that loads only some of the blocks."""

import pytest

from tests.support.api import error_of, make_rows, ok
from tests.support.deployments import Deployment


def test_what_is_loaded_works_as_ever_and_the_rest_is_a_422(embedded, tiny_folder, tmp_path):
    whole = embedded.api
    probes = [whole.train_probe(layers=[layer]) for layer in (1, 3)]
    files = [whole.get(f"/v1/probes/{probe}/export").content for probe in probes]
    settings = {"max_layer": 1, "cache_dir": tmp_path / "elsewhere"}
    with Deployment(tmp_path, [tiny_folder("llama")], forked=True, **settings) as deployment:
        api = deployment.api
        (model,) = ok(api.get("/v1/models"))["data"]
        assert (model["depth"], model["max_layer"]) == (4, 1)
        assert "loaded 1 blocks" in deployment.server.log
        shallow, deep = (
            ok(api.post("/v1/probes/import", files={"file": f}), 201)["id"] for f in files
        )
        assert api.chances(shallow, ["so"]) == pytest.approx(whole.chances(probes[0], ["so"]))

        dataset = api.upload(make_rows(20))
        for reply in (
            api.try_score(deep, ["so"]),
            api.try_score(deep, ["so"], on_error="report"),
            api.submit(dataset=dataset, layers=[2]),
            api.post("/v1/jobs/score", json={"probes": [deep], "datasets": [dataset]}),
            api.post("/v1/embeddings", json={"input": "so", "layer": 2}),
        ):
            error = error_of(reply, 422)
            assert (error["code"], "MAX_LAYER" in error["message"]) == ("layer_not_loaded", True)
        for layers, expected in ((None, [[1]]), ("all", [[0], [1]])):
            result = api.train(dataset=dataset, layers=layers)["result"]
            assert [probe["layers"] for probe in result["probes"]] == expected
    assert list((tmp_path / "elsewhere/entries").iterdir())


def test_each_worker_names_its_device_and_precision(api):
    model = ok(api.get("/v1/models"))["data"][0]
    found = [(one["queue"], one["device"], one["precision"]) for one in model["worker_details"]]
    assert found == [("score", "cpu", "float32"), ("jobs", "cpu", "float32")]
