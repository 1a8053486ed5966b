"""The page agrees with the job's result, in a real browser."""

import pytest
from playwright.sync_api import expect

from tests.support.api import make_rows
from tests.support.results import leaky_job, small_regression, sparse_job


def test_a_cell_lists_as_many_texts_as_it_counts_and_a_leaked_text_is_marked(visit, embedded):
    page = visit(embedded, f"#/jobs/{leaky_job(embedded.api)['id']}")
    page.link("1 text labelled zebra, predicted apple").click()
    expect(page.locator(".texts li")).to_have_count(1)
    page.go(f"#/jobs/{leaky_job(embedded.api)['id']}?show=all&after=98")
    expect(page.locator(".texts .tag")).to_have_text(["repeats a training text"])


def test_a_list_goes_on_through_empty_replies(visit, embedded):
    job, flagged = sparse_job(embedded.api)
    page = visit(embedded, f"#/jobs/{job['id']}?show=flagged")
    expect(page.locator(".texts .text")).to_have_text(["cold rude stale"] * len(flagged))
    expect(page.link("Next texts")).to_have_count(0)


def test_a_regression_on_small_labels_is_never_shown_as_zero(visit, embedded):
    job = small_regression(embedded.api)
    page, (probe,) = visit(embedded, f"#/jobs/{job['id']}"), job["result"]["probes"]
    cells = page.table("Probes side by side").locator("tr.current td")
    for at, split in ((0, "validation"), (3, "test")):
        rmse = probe[split]["metrics"]["rmse"]["value"]
        assert float(cells.nth(at).inner_text()) == pytest.approx(rmse, rel=0.01)
    page.control("Text to score").fill("warm kind")
    page.button("Score").click()
    assert float(page.locator(".strongest span").first.inner_text().split()[-1]) != 0


def test_a_threshold_is_shown_with_its_rate_and_the_rows_that_set_it(visit, embedded):
    api = embedded.api
    trained = api.train_probe(layers=[0], positive_label="apple", target_fpr=0.01)
    main = visit(embedded, f"#/probes/{trained}").locator("main")
    expect(main).to_contain_text("24 harmless texts, aiming at 1% false flags")
    expect(main).to_contain_text("False flags on test rows")
    job = api.calibrate(trained, make_rows(1, seed=7), target_fpr=0.01)
    for address in (f"#/jobs/{job['id']}", f"#/probes/{job['result']['probe']}"):
        page = visit(embedded, address)
        expect(page.locator("main")).to_contain_text("1 harmless text, aiming at 1% false flags")
        expect(page.locator("main")).to_contain_text("50% (2.5% to 97.5%)")
        expect(page.locator("main")).not_to_contain_text("False flags on test rows")
    page.check("probe-calibrated")
