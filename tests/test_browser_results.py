"""The Benchmark and Errors pages in real Chromium."""

import re
import shutil

import pandas as pd
from playwright.sync_api import expect

from core_models.evaluation.records import Record, shipped_record
from tests.browsing import choose, click_cell, download, part, running_app, settle, upload

TRUTH = "tomato___early_blight"


def files_in_cell(truth, predicted):
    answers = Record.load(shipped_record("field", "plantdoc")).answers
    return sorted(a.diagnosis.file for a in answers if (a.label, a.diagnosis.label) == (truth, predicted))


def files_shown(page):
    return sorted(re.findall(r"test/test_\d+\.jpg", part(page, "cell").inner_text()))


def test_a_clicked_cell_shows_its_photos_and_their_grad_cam(page):
    page.get_by_role("link", name="Errors").click()
    expect(part(page, "cell")).to_contain_text("The commonest mistake")
    click_cell(page, "Tomato: early blight", "Tomato: early blight")
    expected = files_in_cell(TRUTH, TRUTH)
    assert files_shown(page) == expected
    expect(part(page, "cell").locator("img")).to_have_count(len(expected))
    page.get_by_role("button", name="Grad-CAM").first.click()
    expect(page.get_by_role("dialog").locator("img")).to_have_count(2)
    page.keyboard.press("Escape")

    page.get_by_role("radio", name="Leaves").click()
    for label in ("(missed)", "(extra box)"):
        expect(part(page, "matrix").get_by_text(label)).to_be_attached()


def test_a_users_zip_is_scored_and_its_unknown_labels_are_named(page, drawn_set, tmp_path):
    page.get_by_role("link", name="Errors").click()
    page.get_by_text("Score this model on your own photos").click()
    upload(page, shutil.make_archive(tmp_path / "roses", "zip", drawn_set))
    expect(page.get_by_text("roses.zip")).to_be_visible()
    settle(page)
    page.get_by_role("button", name="Score", exact=True).click()
    expect(page.get_by_text("6 photos of roses")).to_be_visible()
    expect(page.get_by_text("The model does not know healthy, leaf_spot")).to_be_visible()
    expect(part(page, "cell").locator("img").first).to_be_visible()


def test_a_benchmark_runs_and_fills_its_table(page):
    page.get_by_role("link", name="Benchmark").click()
    expect(part(page, "table")).to_contain_text("238 test photos of plantdoc")
    settle(page)
    page.get_by_role("button", name="Clear all").click()
    choose(page, "Models", "tssc")
    page.keyboard.press("Escape")
    choose(page, "Data set", "rice")
    page.get_by_role("button", name="Run", exact=False).first.click()
    expect(part(page, "table")).to_contain_text("73 test photos of rice")
    expect(part(page, "table").get_by_role("gridcell", include_hidden=True).first).to_have_text("tssc")
    settle(page)
    (row,) = pd.read_csv(download(page, "Table as CSV")).itertuples()
    assert 0 < row.network_ms <= row.network_ms_p95
    assert abs(row.top1 - Record.load(shipped_record("tssc", "rice")).scores.top1) < 0.03


def test_with_no_data_the_pages_are_full_and_a_cell_names_its_files(blank_page, tmp_path):
    page = blank_page
    with running_app(tmp_path, LEAFLENS_DATA="", LEAFLENS_CACHE=str(tmp_path)) as (address, _, _):
        page.goto(f"{address}/errors")
        expect(part(page, "cell")).to_contain_text("LEAFLENS_DATA")
        click_cell(page, "Tomato: early blight", "Tomato: early blight")
        assert files_shown(page) == files_in_cell(TRUTH, TRUTH)
        expect(page.get_by_test_id("stPlotlyChart")).to_have_count(7)
        page.get_by_role("link", name="Benchmark").click()
        expect(page.get_by_test_id("stDataFrame")).to_have_count(6)
        expect(page.get_by_test_id("stPlotlyChart")).to_have_count(2)
