import gguf
import numpy as np
import pytest
from safetensors.numpy import load

from tests.support.api import error_of, make_rows, ok


def test_a_card_says_where_the_probe_came_from(api, deployment):
    job = api.train(max_tokens=64, layers=[3], seed=5)
    (fitted,) = job["result"]["probes"]
    card = ok(api.get(f"/v1/probes/{fitted['id']}"))
    expected = {
        "spec": {"method": "mean"},
        "model": deployment.models[0],
        "revision": ok(api.get("/v1/models"))["data"][0]["revision"],
        "layers": [3],
        "max_tokens": 64,
        "overflow": "truncate",
        "labels": ["apple", "zebra"],
        "seed": 5,
        "test": fitted["test"],
        "capabilities": {"explain": True, "directions": True},
        "job": job["id"],
        "dataset": job["request"]["dataset"],
    }
    assert {name: card[name] for name in expected} == expected
    assert ok(api.get("/v1/probes?limit=1"))["data"] == [card]


def test_an_alias_moves_and_protects_its_probe(api, probe):
    first = api.train_probe(alias="tone")
    assert ok(api.get("/v1/aliases/tone"))["probe"] == ok(api.get("/v1/probes/tone"))["id"] == first
    assert api.predict("tone", ["warm"])[0]["probe"] == first
    assert "tone" in error_of(api.delete(f"/v1/probes/{first}"), 409)["message"]

    assert ok(api.put("/v1/aliases/tone", json={"probe": probe}))["probe"] == probe
    assert api.predict("tone", ["warm"])[0]["probe"] == probe
    assert "tone" in [alias["name"] for alias in ok(api.get("/v1/aliases"))["data"]]
    ok(api.delete(f"/v1/probes/{first}"), 204)
    error_of(api.try_score(first, ["warm"]), 404)
    error_of(api.put("/v1/aliases/tone", json={"probe": first}), 404)
    ok(api.delete("/v1/aliases/tone"), 204)
    error_of(api.try_score("tone", ["warm"]), 404)


@pytest.mark.parametrize("name", ["probe_1", "job_x", "import", "two words", "a%0A"])
def test_an_alias_cannot_look_like_an_id_or_a_route(api, probe, name):
    assert error_of(api.put(f"/v1/aliases/{name}", json={"probe": probe}), 422)["field"] == "name"


def test_directions_are_the_same_in_every_format(api, tmp_path):
    probe = api.train_probe(specs=[{"method": "covariance", "rank": 4}], recipe="fixed", layers=[3])
    path = f"/v1/probes/{probe}/directions"
    found = ok(api.get(path, params={"k": 3}))
    vectors = np.array([direction["vector"] for direction in found["directions"]])
    weights = [direction["weight"] for direction in found["directions"]]
    assert (found["layer"], vectors.shape) == (3, (3, 32))
    assert vectors @ vectors.T == pytest.approx(np.eye(3), abs=1e-5)
    assert weights == sorted(weights, reverse=True)
    assert not any(direction["signed"] for direction in found["directions"])

    saved = load(api.get(path, params={"k": 3, "format": "safetensors"}).content)
    assert saved["vectors"] == pytest.approx(vectors)
    (tmp_path / "v.gguf").write_bytes(api.get(path, params={"format": "gguf"}).content)
    (tensor,) = gguf.GGUFReader(tmp_path / "v.gguf").tensors
    assert tensor.name == "direction.2"  # added after the third block
    assert tensor.data == pytest.approx(vectors[0])


def test_signed_directions_point_to_their_label(api):
    dataset = api.upload(make_rows())
    zebra = api.train_probe(dataset=dataset, layers=[1])
    apple = api.train_probe(dataset=dataset, layers=[1], positive_label="apple")
    (to_apple,) = ok(api.get(f"/v1/probes/{apple}/directions"))["directions"]
    assert (to_apple["label"], to_apple["signed"]) == ("apple", True)
    assert ok(api.get(f"/v1/probes/{zebra}/directions?label=apple"))["directions"] == [to_apple]
    similarity = ok(api.get(f"/v1/probes/{zebra}/similarity/{apple}"))
    assert similarity["cosine"] == pytest.approx(-1)
    assert similarity["principal_angles"] == pytest.approx([0], abs=1e-3)

    other = api.train_probe(dataset=dataset, layers=[4])
    similarity = ok(api.get(f"/v1/probes/{zebra}/similarity/{other}"))
    assert 0 < similarity["cosine"] < 0.99
    assert similarity["principal_angles"] == pytest.approx(
        [np.arccos(similarity["cosine"])], abs=1e-5
    )
    assert error_of(api.get(f"/v1/probes/{zebra}/directions?label=kiwi"), 422)["field"] == "label"
    refused = error_of(api.get(f"/v1/probes/{zebra}/directions?format=gguf"), 422)
    assert refused["code"] == "layer_not_steerable"
