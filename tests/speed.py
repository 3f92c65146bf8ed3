"""The tables in docs/speed.md: `make speed`, on an idle machine. Nothing here fails for being slow."""

import subprocess
import sys
import time
from contextlib import ExitStack, contextmanager
from functools import partial
from unittest import mock

import numpy as np
import pandas as pd
import psutil
import pytest
import torch
from accelerate import Accelerator
from matplotlib import get_data_path
from playwright.sync_api import expect
from pytorch_grad_cam import GradCAM
from pytorch_grad_cam.utils.model_targets import ClassifierOutputTarget

from core_models import load_model
from core_models.data.datasets import read_split
from core_models.evaluation.answers import answer_all
from core_models.evaluation.metrics import score
from core_models.evaluation.tables import read_study, write_study
from core_models.evaluation.timing import time_interleaved
from core_models.inference.cpu import THREADS, precisions
from core_models.inference.devices import describe_hardware, has_fast_bf16, to_input
from core_models.inference.registry import network_entry, shipped_models
from core_models.inference.weights import build_network
from core_models.networks.dinov2 import patch_map
from core_models.training.batches import Batches
from core_models.training.learner import Learner
from core_models.training.loop import fit
from core_models.training.plan import plan_run
from core_models.training.recipe import read_recipe
from tests.browsing import click_cell, part, redrawing, serving_app, settle, upload
from tests.helpers import LEAFLENS, ROOT, as_from_a_phone, in_fp32
from tests.peers import plain_loop

CPU = torch.device("cpu")
run = partial(subprocess.run, check=True, capture_output=True)


@pytest.fixture
def keep(field):
    """Put a row in a stored table, in place of the one with the same `what` and `against`."""

    def keep_row(table, **row):
        row["hardware"] = describe_hardware("cpu", field.runner.precision)
        rows = {(each["what"], each.get("against")): each for each in [*read_study(table).to_dict("records"), row]}
        write_study(table, pd.DataFrame(rows.values()))
        print(f"\n{row}")

    return keep_row


@pytest.fixture
def race(keep):
    def race_two(what, ours, against, theirs, rounds=30, warm_up=3, per=1):
        ms, peer_ms = np.median(time_interleaved([ours, theirs], CPU, rounds, warm_up=warm_up), 1) / per
        keep("peers", what=what, against=against, ms=ms, peer_ms=peer_ms, ratio=peer_ms / ms)

    return race_two


@pytest.fixture(scope="module")
def phone_photos(plantdoc, tmp_path_factory):
    folder = tmp_path_factory.mktemp("phone")
    for number, example in enumerate(plantdoc[::24]):
        (folder / f"{number}.jpg").write_bytes(as_from_a_phone(example.path, number))
    return sorted(folder.iterdir())


def on_each_path(name):
    """A shipped model in each precision that suits it and this CPU, the default first."""
    for precision in filter(network_entry(name).precisions.__contains__, precisions()):
        with mock.patch("core_models.inference.compiled.precisions", return_value=[precision]):
            model = load_model(name, "cpu")
        yield model


def folder_of(photos, count, folder):
    folder.mkdir()
    for number in range(count):
        (folder / f"{number}.jpg").symlink_to(photos[number % len(photos)])
    return folder


@pytest.mark.parametrize("name", shipped_models())
def test_each_network(name, race, rust_photo):
    for model in on_each_path(name):
        pixels = [np.stack([model.look(rust_photo).pixels])] * 10
        # Ten at a turn: each library's threads spin for a while after their work, and slow the other's first pass.
        ours, eager = (lambda m=each, on=pixels: list(map(m.runner, on)) for each in (model, in_fp32(model)))
        what = f"`{name}` in {model.runner.precision}, the network on one photo"
        race(what, ours, "itself in eager fp32", eager, 5, 1, per=10)


def test_a_folder(race, phone_photos, tmp_path):
    for name, count in (("field", 100), ("atd-net", 100), ("field", 1)):
        folder = folder_of(phone_photos, count, tmp_path / f"{name}{count}")
        usual = partial(run, [sys.executable, ROOT / "tests/peers.py", folder])
        ours = partial(run, [*LEAFLENS, "diagnose", folder, "--model", name])
        what = f"`diagnose` with `{name}`, {f'each of {count} phone photos' if count > 1 else 'one phone photo'}"
        race(what, ours, "the usual script", usual, 3, 0, per=count)


def test_boxes(race, plantdoc, phone_photos, tmp_path, monkeypatch):
    offline = {"YOLO_OFFLINE": "true", "YOLO_AUTOINSTALL": "false", "YOLO_CONFIG_DIR": tmp_path}
    for key, value in (offline | {"OMP_NUM_THREADS": THREADS}).items():  # or Ultralytics sets 1 for all later commands
        monkeypatch.setenv(key, str(value))
    (tmp_path / "Ultralytics").mkdir()
    (tmp_path / "Ultralytics/Arial.ttf").symlink_to(f"{get_data_path()}/fonts/ttf/DejaVuSans.ttf")
    model, threads = load_model("atd-net", "cpu"), torch.get_num_threads()
    yolo, size = pytest.importorskip("ultralytics").YOLO, model.card.preprocessing.size
    monkeypatch.chdir(tmp_path)
    exported = yolo(yolo("yolo11n.yaml").export(format="onnx", imgsz=size, simplify=False), "detect")
    peers = {"YOLO11n's `predict`": yolo("yolo11n.yaml"), "YOLO11n exported to ONNX Runtime": exported}
    for against, peer in peers.items():
        predict = partial(peer.predict, imgsz=size, device="cpu", verbose=False)
        predict(plantdoc[0].path)
        torch.set_num_threads(threads)  # Ultralytics lowers them
        for kind, photos in {"small": [e.path for e in plantdoc[::6]], "phone": phone_photos}.items():
            ours, theirs = (lambda each=each, on=photos: list(map(each, on)) for each in (model.diagnose, predict))
            race(f"`atd-net`, a {kind} photo to boxes", ours, against, theirs, 15, 1, per=len(photos))


class Whole(torch.nn.Module):
    def __init__(self, network):
        super().__init__()
        self.network = network

    def forward(self, images):
        return self.network.decode(self.network(images)).logits


def test_grad_cam(race, field, rust_photo):
    look, network = field.look(rust_photo), build_network(field.card).eval().requires_grad_(True)
    images = to_input(np.stack([look.pixels]), field.card.preprocessing, CPU)
    layer, as_map = network.backbone.blocks[-1].norm1, partial(patch_map, rows=look.features[0].shape[2])
    with GradCAM(Whole(network), [layer], as_map) as cam:
        ours, theirs = partial(field.grad_cam, look, "corn___rust"), partial(cam, images, [ClassifierOutputTarget(0)])
        race("Grad-CAM on `field`", ours, "the grad-cam package on the whole network", theirs, 10)


@pytest.mark.parametrize("name", ["tssc", "convtransnet-s"])
def test_training(name, race, data, tmp_path):
    steps = {"tssc": 60, "convtransnet-s": 24}[name]
    chunk = read_recipe(name, "default").chunk
    plan = plan_run(name, ["bean"], "small", [f"steps={steps}", "sizes=[96]", f"chunk={chunk}"], None)
    recipe, card = plan.recipe, plan.card

    def ours():
        accelerator = Accelerator(cpu=True, mixed_precision="bf16" if has_fast_bf16(CPU) else "no")
        learner, batches = Learner(build_network(card), card, recipe), Batches(plan.train, card.labels, recipe)
        fit(accelerator, learner, batches, lambda _: {"score": 0}, tmp_path / str(time.time_ns()))

    def theirs():
        plain_loop(build_network(card), data / "bean/train", 96, recipe.batch, steps)

    race(f"Training `{name}` at 96 px, each photo", ours, "a plain fp32 loop", theirs, 3, 0, per=steps * recipe.batch)


def test_quick_commands(race):
    importing = partial(run, [sys.executable, "-c", "import torch"])
    for command in ("--help", "models"):
        race(f"`leaflens {command}`", partial(run, [*LEAFLENS, command]), "importing torch", importing, 5, 1)


def test_first_screen(race, browser, tmp_path):
    (tmp_path / "empty.py").write_text("import streamlit as st\nst.write('Try a sample')\n")

    def start(script):
        command = [sys.executable, "-m", "streamlit", "run", script]
        address, _, _ = later.enter_context(serving_app(command, ROOT))
        page = later.enter_context(browser.new_page())
        page.goto(address)
        page.wait_for_function("document.body.innerText.includes('Try a sample')")

    ours, empty = partial(start, ROOT / "streamlit_app.py"), partial(start, tmp_path / "empty.py")
    with ExitStack() as later:  # so that stopping them is not timed
        race("The app's first screen, from a cold start", ours, "an empty Streamlit app", empty, 5, 1)


def test_pages(keep, page, app, plantdoc, phone_photos, tmp_path):
    @contextmanager
    def timing(action):
        settle(page)
        start = time.monotonic()
        yield
        seconds.setdefault(action, []).append(time.monotonic() - start)

    def appears(selector):
        page.wait_for_function("selector => document.querySelector(selector)", arg=selector, timeout=120_000)

    seconds, small = {}, [example.path for example in plantdoc[::24]]
    for number, photo in enumerate((small[2], small[0], phone_photos[0])):  # the first round loads the models
        page.goto(app[0])
        expect(page.get_by_text("Try a sample")).to_be_visible()
        with timing("Upload to verdict" if number else "The app's first upload, which loads the model"):
            upload(page, photo)
            appears(".st-key-verdict h2")
        appears(".st-key-heatmap img")
        for view in ("Texture", "Confidence", "Symptoms", "Grad-CAM") if number else ():
            with timing(f"{view} heatmap"), redrawing(page, "heatmap"):
                page.get_by_role("radio", name=view).click()
        page.get_by_role("link", name="Compare").click()
        expect(page.get_by_text("A leaf photo")).to_be_visible()
        with timing("Compare, five models" if number else "The first Compare, which loads four more"):
            upload(page, photo)
            appears(".st-key-column_tssc img")
    memory = psutil.Process(app[1].pid).memory_info().rss / 1e9
    keep("memory", what="The app, with all five models loaded", gigabytes=memory, seconds=None)

    page.goto(f"{app[0]}/errors")
    expect(part(page, "cell")).to_contain_text("The commonest mistake")
    click_cell(page, "Tomato: early blight", "Tomato: early blight", partial(timing, "A cell of the confusion matrix"))
    for action, (first, *second) in seconds.items():
        keep("actions", what=action, small_photos=first, phone_photos=second[0] if second else None)


def test_commands(keep, plantdoc, phone_photos, tmp_path):
    def seconds(*arguments):
        start = time.monotonic()
        run([*LEAFLENS, *arguments])
        return time.monotonic() - start

    sets = {"small_photos": [example.path for example in plantdoc[::24]], "phone_photos": phone_photos}
    folders = {kind: folder_of(photos, 30, tmp_path / kind) for kind, photos in sets.items()}
    keep("actions", what="`diagnose`, one photo", **{kind: seconds("diagnose", p[0]) for kind, p in sets.items()})
    surveys = {kind: seconds("survey", folder, "--out", f"{folder}.out") for kind, folder in folders.items()}
    keep("actions", what="`survey`, 30 photos, with every export", **surveys)


@pytest.mark.parametrize("count", [300, 3000])
def test_memory_of_a_long_run(count, keep, plantdoc, tmp_path):
    folder = folder_of([example.path for example in plantdoc], count, tmp_path / "photos")
    start = time.monotonic()
    with subprocess.Popen([*LEAFLENS, "diagnose", folder, "--model", "atd-net"], stdout=subprocess.DEVNULL) as process:
        peak = 0
        while process.poll() is None:
            peak = max(peak, psutil.Process(process.pid).memory_info().rss)
            time.sleep(0.05)
    assert process.returncode == 0
    keep(
        "memory",
        what=f"`diagnose` with `atd-net`, {count:,} photos",
        gigabytes=peak / 1e9,
        seconds=time.monotonic() - start,
    )


@pytest.mark.parametrize("name", shipped_models())
def test_agreement(name, keep, data):
    model, photos = load_model(name, "cpu"), read_split(data / "plantdoc", "valid")
    eager = answer_all(in_fp32(model), photos)
    exact = score(eager, model)
    for variant in on_each_path(name):
        answers = answer_all(variant, photos)
        ours, theirs = ([(a.diagnosis.status, a.diagnosis.label) for a in each] for each in (answers, eager))
        scores = score(answers, model)
        keep(
            "agreement",
            what=f"`{name}` in {variant.runner.precision}",
            same_status_and_label=np.mean([a == b for a, b in zip(ours, theirs, strict=True)]),
            top1_change=scores.top1 - exact.top1,
            map50_change=scores.map50 and scores.map50 - exact.map50,
        )
