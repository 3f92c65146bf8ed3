"""The figures in docs/ that need a browser or a clock: `pytest -s tests/measure.py`, on an idle machine."""

import json
import re
import time
import zipfile
from itertools import cycle, islice
from pathlib import Path

import psutil
from playwright.sync_api import expect

from tests.browsing import add_to_survey, choose, download, part, settle, visit
from tests.helpers import as_from_a_phone, leaflens_process


def test_live_frames_a_second(page):
    visit(page, "Live")
    page.get_by_role("button", name="Start the camera").click()
    for model in ("field", "atd-net"):
        choose(page, "Model", model)
        page.wait_for_timeout(10_000)
        expect(page.locator("#rate")).to_contain_text("frames a second")
        print(f"\nLive, {model}: {page.locator('#rate').inner_text()}")


def test_a_survey_of_300_phone_photos(page, app, plantdoc, tmp_path):
    photos = [as_from_a_phone(example.path, number) for number, example in enumerate(plantdoc[:10])]
    with zipfile.ZipFile(file := tmp_path / "day.zip", "w") as archive:
        for n in range(300):
            archive.writestr(f"field {n % 4}/{n}.jpg", photos[n % 10])
    visit(page, "Survey")
    start = time.monotonic()
    add_to_survey(page, file)
    expect(page.get_by_text(re.compile("carry GPS"))).to_be_visible(timeout=600_000)
    print(f"\nSurvey of {file.stat().st_size / 1e9:.2f} GB: {time.monotonic() - start:.0f} s")
    assert sum(map(int, part(page, "tally").get_by_test_id("stMetricValue").all_inner_texts())) == 300
    settle(page)
    for export in ("PDF report", "Saved survey", "Annotated photos"):
        start = time.monotonic()
        download(page, export)
        print(f"{export}: {time.monotonic() - start:.1f} s")
    peak = re.findall(r"VmHWM:\s+(\d+)", Path(f"/proc/{app[1].pid}/status").read_text())[0]
    print(f"The app's peak memory: {int(peak) * 1024 / 1e9:.2f} GB")


def test_memory_after_500_diagnoses(field, plantdoc):
    for number, example in enumerate(islice(cycle(plantdoc), 500), 1):
        look = field.look(example.path)
        field.grad_cam(look, field.judge(look, "").label or field.card.labels[0])
        if number in (50, 500):
            print(f"\nAfter {number} diagnoses with Grad-CAM: {psutil.Process().memory_info().rss / 1e9:.2f} GB")


def test_teaching_cotton(data, tmp_path):
    start = time.monotonic()
    assert leaflens_process("train", "field", "cotton", "--out", tmp_path).returncode == 0
    seconds = time.monotonic() - start
    scores = json.loads(leaflens_process("evaluate", tmp_path, "cotton", "--format", "json").stdout)
    print(f"\nCotton: {seconds:.0f} s, test top-1 {scores['top1']:.3f}")
