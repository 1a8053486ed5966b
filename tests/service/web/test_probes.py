"""Naming, calling and calibrating a probe, in a real browser."""

import subprocess
import sys

from playwright.sync_api import expect

from probeserve import load_probe
from tests.support.api import make_rows, ok


def target_of(page, name):
    return ok(page.api.get(f"/v1/aliases/{name}"))["probe"]


def test_any_probe_is_named_exported_and_rolled_back(visit, embedded, tmp_path):
    # The server is shared, so the name must sort onto the first page.
    job = embedded.api.train(layers=[0, 1], alias="a-page-tone")
    best = job["result"]["best_probe"]
    (other,) = (probe for probe in job["result"]["probes"] if probe["id"] != best)
    page = visit(embedded, f"#/jobs/{job['id']}?probe={other['id']}")
    page.link("Name, export or call this probe").click()
    (tmp_path / "probe").write_bytes(page.download("Export"))
    assert load_probe(tmp_path / "probe").card["id"] == other["id"]
    page.control("Name").fill("a-page-tone")
    for answer, expected in (("Leave it", best), ("Move the name", other["id"])):
        page.button("Name it").click()
        page.button(answer).click()
        expect(page.button("Name it")).to_be_enabled()
        assert target_of(page, "a-page-tone") == expected
    expect(page.table("Names")).to_contain_text("a-page-tone")
    page.check("probe")

    curl, python = page.locator("pre").all_text_contents()
    for command in (["sh", "-c", curl], [sys.executable, "-c", python]):
        assert other["id"] in subprocess.check_output(command, text=True)

    page.link("Probes").click()
    line = page.table("Names").locator("tr", has_text="a-page-tone")
    expect(line).to_contain_text(f"mean, layer {other['layers'][0]}")
    page.check("probes")
    page.button("Roll back a-page-tone").click()
    page.button("Roll back").click()
    expect(line).to_contain_text(f"mean, layer {1 - other['layers'][0]}")
    assert target_of(page, "a-page-tone") == best


def test_a_probe_is_calibrated_on_a_file(visit, embedded):
    page = visit(embedded, f"#/probes/{embedded.api.train_probe()}")
    texts = [row["text"] for row in make_rows(40, labels=("zebra",), seed=3)]
    page.choose_file("\n".join(["text", *texts]), "traffic.csv")
    page.control("False flags, in %").fill("10")
    page.control("Class to flag").select_option("apple")
    page.control("Name for the new probe").fill("page-calibrated")
    page.button("Calibrate").click()
    result = page.job()["result"]
    assert (result["threshold"]["target_fpr"], result["threshold"]["label"]) == (0.1, "apple")
    assert target_of(page, "page-calibrated") == result["probe"]
    expect(page.locator("dl")).to_contain_text("40 harmless texts")
    page.check("calibration")
    page.button("See what it flags in this file").click()
    page.link("Only flagged texts").click()
    chances = page.api.chances(result["probe"], texts, "apple")
    above = [
        t for t, p in zip(texts, chances, strict=True) if p > result["threshold"]["value"] + 1e-6
    ]
    assert above
    expect(page.locator(".texts .text")).to_have_text(above)


def test_a_name_that_someone_else_moves_is_never_moved_unasked(visit, embedded):
    job = embedded.api.train(layers=[0, 1, 2])
    first, second, third = (probe["id"] for probe in job["result"]["probes"])

    def point_at(probe):
        ok(embedded.api.put("/v1/aliases/page-shared", json={"probe": probe}))

    point_at(first)
    page = visit(embedded, f"#/probes/{first}")
    page.control("Name").fill("page-shared")
    point_at(second)
    page.button("Name it").click()
    expect(page.tab.get_by_role("dialog")).to_contain_text("is in use for mean, layer 1")
    point_at(third)
    page.button("Move the name").click()
    expect(page.alert).to_contain_text("moved by someone else")
    assert target_of(page, "page-shared") == third
