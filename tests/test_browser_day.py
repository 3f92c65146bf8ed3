"""The Survey, Live and Train pages in real Chromium."""

import re
import shutil

import pandas as pd
from playwright.sync_api import expect

from tests.browsing import add_to_survey, choose, download, part, settle, upload, visit


def expect_tally(page, *counts):
    expect(part(page, "tally").get_by_test_id("stMetricValue")).to_have_text(list(map(str, counts)))


def test_a_survey_keeps_its_results_and_corrections(page, browser, farm, tmp_path):
    visit(page, "Survey")
    add_to_survey(page, shutil.make_archive(tmp_path / "day", "zip", farm))
    expect_tally(page, 3, 1, 0, 1, 1)
    expect(page.get_by_test_id("stPlotlyChart")).to_have_count(2)
    expect(part(page, "review")).to_contain_text("north/b.jpg")
    choose(page, "Your label", "Corn: rust")
    page.get_by_role("button", name="Save and go to the next").click()
    expect_tally(page, 3, 0, 1, 1, 1)

    page.get_by_role("link", name="Guide").click()
    expect(page.get_by_text("model-written")).to_be_visible()
    page.reload()
    visit(page, "Survey")
    expect_tally(page, 3, 0, 1, 1, 1)
    assert pd.read_csv(download(page, "CSV")).correction.dropna().tolist() == ["corn___rust"]
    saved = shutil.copy(download(page, "Saved survey"), tmp_path / "day.leaflens")

    with browser.new_page() as stranger:
        stranger.goto(page.url)
        expect(stranger.get_by_role("button", name="Add to the survey")).to_be_visible()
        settle(stranger)
        assert part(stranger, "tally").count() == 0
        add_to_survey(stranger, saved)
        expect_tally(stranger, 3, 0, 1, 1, 1)


def test_live_draws_boxes_on_the_camera_and_freezes_a_frame(page):
    visit(page, "Live")
    page.get_by_role("button", name="Start the camera").click()
    expect(page.locator("#verdict")).to_contain_text("Corn: rust")
    expect(page.locator("#boxes span").first).to_contain_text("Corn: rust")
    expect(page.locator("#rate")).to_contain_text("frames a second")
    page.get_by_role("button", name="Freeze and diagnose").click()
    expect(part(page, "verdict")).to_contain_text(re.compile(r"Corn: rust.*Severity: about \d+%"))
    page.get_by_role("radio", name="Symptoms").click()
    expect(part(page, "heatmap")).to_contain_text("of the outlined leaf")
    page.get_by_role("button", name="Go on").click()
    expect(page.locator("#verdict")).to_contain_text("Corn: rust")
    expect(part(page, "verdict")).to_have_count(0)


def test_the_camera_runs_on_under_another_model_and_stops_when_the_page_is_left(page):
    visit(page, "Live")
    page.get_by_role("button", name="Start the camera").click()
    for model in ("atd-net", "field"):
        expect(page.locator("#rate")).to_contain_text("frames a second")
        choose(page, "Model", model)
        page.wait_for_timeout(1500)
    expect(page.locator("#verdict")).to_contain_text("Corn: rust")
    track = page.locator("video").evaluate_handle("video => video.srcObject.getTracks()[0]")
    visit(page, "Guide")
    page.wait_for_function("track => track.readyState == 'ended'", arg=track)
    visit(page, "Live")
    page.wait_for_timeout(1000)
    assert page.locator("video").evaluate("video => video.srcObject") is None


def test_a_taught_model_joins_the_picker(page, drawn_set, tmp_path):
    visit(page, "Train")
    with page.expect_response(re.compile("upload_file")):
        upload(page, shutil.make_archive(tmp_path / "roses", "zip", drawn_set))
    page.get_by_label("Crop").fill("Rose")
    page.get_by_label("Name of the model").fill("../roses")
    page.get_by_role("button", name="Train", exact=True).click()
    expect(page.get_by_text("_roses is in the model picker")).to_be_visible()
    expect(part(page, "matrix")).to_contain_text("Rose: leaf spot")

    page.goto(page.url.removesuffix("train"))
    choose(page, "Model", "_roses (yours)")
    upload(page, drawn_set / "test/Leaf Spot/9.png")
    expect(part(page, "predictions").get_by_text("Rose").first).to_contain_text("Rose: leaf spot")
