"""The report of a job on several data sets, in a real browser."""

from playwright.sync_api import expect

from tests.support.api import make_rows, ok


def test_a_report_shows_each_file_and_mends_a_label_in_the_right_one(visit, embedded):
    api, second = embedded.api, [row | {"split": "test"} for row in make_rows(10, seed=1)]
    second[4]["label"] = "apple"
    datasets = [api.upload(make_rows()), api.upload(second + make_rows(30, seed=2))]
    job = api.train(dataset=None, datasets=datasets, layers=[0], controls=["held_out_dataset"])
    page = visit(embedded, f"#/jobs/{job['id']}")
    for name, sizes in (
        ("The best probe on each file", [12, 10]),
        ("Each file, held out", [60, 40]),
    ):
        expect(page.table(name).locator("tbody th")).to_have_text(datasets)
        expect(page.table(name).locator("tbody th + td")).to_have_text(list(map(str, sizes)))
    page.check("several-files")

    page.link("1 text labelled apple, predicted zebra").click()
    page.control("Label").select_option("zebra")
    page.button("Train again with 1 corrected label").click()
    kept, revised = page.job(other_than=job["id"])["request"]["datasets"]
    assert [kept, ok(api.get(f"/v1/datasets/{revised}"))["parent"]] == datasets
