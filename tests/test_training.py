import json
import os
import subprocess
import sys
import time

import numpy as np
import pytest
import timm.optim
import torch
from accelerate import Accelerator
from PIL import Image, ImageDraw

from core_models import load_model
from core_models.data.examples import Example, TrueBox
from core_models.diagnosis import Model
from core_models.evaluation.metrics import evaluate
from core_models.inference.card import Card, Preprocessing, read_card
from core_models.inference.registry import NETWORKS
from core_models.inference.weights import build_network
from core_models.training.batches import Batches
from core_models.training.learner import Learner
from core_models.training.loop import fit
from core_models.training.muon import Muon
from core_models.training.optimizers import schedule
from core_models.training.plan import plan_run
from core_models.training.recipe import read_recipe
from tests.helpers import LEAFLENS, free_port, leaflens


def small_run(data, out, *settings, model="tssc"):
    defaults = ["steps=40", "batch=8", "sizes=[64]", "validations=4", "teacher=''"]
    chosen = {setting.split("=")[0]: setting for setting in [*defaults, *settings]}
    options = [word for setting in chosen.values() for word in ("--set", setting)]
    return ["train", model, str(data), "--crop", "rose", "--out", str(out), *options]


@pytest.fixture(scope="module")
def trained(drawn_set, tmp_path_factory):
    out = tmp_path_factory.mktemp("runs") / "roses"
    subprocess.run([*LEAFLENS, *small_run(drawn_set, out)], check=True, capture_output=True)
    return out


def test_a_trained_folder_serves_as_a_model(trained, drawn_set, capsys):
    assert sorted(path.name for path in trained.iterdir()) == [
        "card.json",
        "curve.csv",
        "model.safetensors",
        "trained_on.txt",
    ]
    assert len((trained / "curve.csv").read_text().splitlines()) == 1 + 4
    assert leaflens("evaluate", trained, drawn_set, "--crop", "rose", "--format", "json") == 0
    assert json.loads(capsys.readouterr().out)["top1"] == 1
    assert load_model(trained).diagnose(Image.new("RGB", (99, 99), "grey")).status == "not_a_leaf"


def test_a_model_is_never_overwritten(trained, drawn_set):
    assert "already holds a model" in leaflens(*small_run(drawn_set, trained))


def test_a_killed_run_resumes_to_the_same_weights(trained, drawn_set, tmp_path):
    command = small_run(drawn_set, tmp_path)
    with subprocess.Popen([*LEAFLENS, *command], stderr=subprocess.DEVNULL) as process:
        while process.poll() is None and not (tmp_path / "checkpoint.safetensors").exists():
            time.sleep(0.01)
        process.kill()
    assert not (tmp_path / "card.json").exists()
    assert "Add --resume" in leaflens(*command)
    assert "other data or settings" in leaflens(*command, "--resume", "--seed", "5")
    assert leaflens(*command, "--resume") == 0
    assert (tmp_path / "model.safetensors").read_bytes() == (trained / "model.safetensors").read_bytes()


def test_two_processes_train_one_model(drawn_set, tmp_path):
    torchrun = [sys.executable, "-m", "torch.distributed.run", "--nproc-per-node=2", "--master-addr=127.0.0.1"]
    command = [*torchrun, f"--master-port={free_port()}", "-m", "core_models", *small_run(drawn_set, tmp_path)]
    environment = os.environ | {"CUDA_VISIBLE_DEVICES": "", "OMP_NUM_THREADS": "1"}
    done = subprocess.run(command, env=environment, capture_output=True, text=True, timeout=300)
    assert done.returncode == 0, done.stderr
    assert done.stderr.count("The model is in") == 1
    assert "Training on 2 × cpu" in done.stderr
    assert load_model(tmp_path).diagnose(drawn_set / "test/Leaf Spot/9.png").label == "rose___leaf_spot"


def test_a_run_starts_from_a_folder_and_learns_from_a_teacher(trained, drawn_set, tmp_path, capsys):
    settings = ["steps=2", "validations=1", "rate=1e-5", "teacher='field'", "teacher_boxes=true"]
    assert leaflens(*small_run(drawn_set, tmp_path, *settings, model=str(trained))) == 0
    assert "teacher=" in capsys.readouterr().err
    assert read_card(tmp_path).earlier_recipes == (read_card(trained).recipe,)
    before, after = (load_model(folder).network.classify[0].weight for folder in (trained, tmp_path))
    assert torch.allclose(before, after, atol=2e-3)


def test_a_live_teacher_must_know_the_labels(drawn_set, tmp_path):
    assert "knows every label" in leaflens(*small_run(drawn_set, tmp_path, "teacher='field'", "live_teacher=true"))


def test_a_live_teacher_gives_a_detector_its_features_answers_and_boxes(data):
    plan = plan_run("atd-net", ["rice"], "long", ["steps=1", "batch=2", "sizes=[64]", "paste_share=0"], None)
    batch = Batches(plan.train, plan.card.labels, plan.recipe)[0]
    learner = Learner(build_network(plan.card), plan.card, plan.recipe)
    parts = learner(batch)
    assert not batch.boxed.any()
    assert all(part > 0 for part in parts.values())
    sum(parts.values()).backward()
    assert all(parameter.grad is None for parameter in learner.teacher.parameters())


def test_hidden_photos_neither_train_nor_validate(data):
    plan = plan_run("tssc", ["bean"], "small", ["hide=['*/*___healthy']"], None)
    assert {example.label for example in plan.train + plan.held_out} == {"bean___angular_leaf_spot", "bean___rust"}


def test_muon_steps_as_timms_does():
    torch.manual_seed(0)
    starts, gradients = torch.randn(2, 8, 4, 3, 3), torch.randn(3, 2, 8, 4, 3, 3)
    ours, theirs = ([start.clone() for start in starts] for _ in range(2))
    optimizers = [
        Muon([{"params": ours, "matrix": True}], lr=0.1, weight_decay=0.1),
        timm.optim.Muon(theirs, 0.1, 0.1, momentum=0.9, nesterov=True, ns_coefficients="original"),
    ]
    for pair in gradients:
        for weights, optimizer in zip((ours, theirs), optimizers, strict=True):
            weights[0].grad, weights[1].grad = pair.clone()
            optimizer.step()
    assert (torch.stack(ours) - torch.stack(theirs)).norm() < 0.05 * (torch.stack(theirs) - starts * 0.99**3).norm()


def test_a_cards_recipe_repeats_its_run(trained, drawn_set):
    plan = plan_run("tssc", [str(drawn_set)], str(trained / "card.json"), [], "rose")
    assert plan.card.recipe == read_card(trained).recipe


@pytest.mark.parametrize(
    ("setting", "message"),
    [
        ("steps=0", "steps: Input should be greater than 0"),
        ("stepz=3", "stepz: Extra inputs"),
        ("steps 3", "as in steps=500"),
        ("sizes=[100]", "multiples of 16"),
        ("options.gabor=false", "no option 'gabor'. It has: tnca, cse, sa"),
    ],
)
def test_a_wrong_setting_is_named(drawn_set, tmp_path, setting, message):
    assert message in leaflens(*small_run(drawn_set, tmp_path, setting))


def test_a_papers_recipe_has_its_labels_split_and_schedule(data):
    tomato = plan_run("tomformer-scratch", ["plantdoc"], "paper", [], None)
    assert len(tomato.card.labels) == 8
    assert schedule(tomato.recipe.steps // 40, tomato.recipe) == pytest.approx(0.95**2)
    peas = plan_run("tssc", ["pea"], "paper", [], None)
    assert (len(peas.train), len(peas.valid["pea"]), peas.recipe.steps) == (711, 238, 22219)
    assert not any(example.path.parts[-3] == "test" for example in peas.train + peas.valid["pea"])
    assert read_recipe("atd-net", "paper").momentum == 0.937
    assert read_recipe("convtransnet-b", "paper").valid_share == 0.3


@pytest.fixture(scope="module")
def discs(tmp_path_factory):
    """Four photos, each of one disc in its label's colour."""
    folder, examples = tmp_path_factory.mktemp("discs"), []
    for label, corner in {"red": (0.1, 0.1), "yellow": (0.4, 0.15), "blue": (0.2, 0.4), "lime": (0.35, 0.3)}.items():
        xyxy = (*corner, *np.add(corner, 0.5))
        image = Image.new("RGB", (100, 100), "grey")
        ImageDraw.Draw(image).ellipse(np.multiply(xyxy, 100).tolist(), label)
        image.save(folder / f"{label}.png")
        examples.append(Example(folder / f"{label}.png", label, (TrueBox(label, xyxy),)))
    return examples


@pytest.mark.parametrize(
    ("name", "size", "steps"),
    [
        ("field", 56, 40),
        ("tomformer", 56, 120),
        ("tomformer-scratch", 56, 200),
        ("atd-net", 64, 120),
        ("convtransnet-t", 64, 40),
        ("tssc", 64, 30),
    ],
)
def test_each_network_overfits_a_few_photos(discs, tmp_path, name, size, steps):
    settings = [f"sizes=[{size}]", f"steps={steps}", "batch=8", "validations=1", "teacher=''", "camera=0"]
    settings += ["min_area=0.9", "leaf_share=0", "pair_share=0"]
    recipe = read_recipe(name, "full" if name == "field" else "default", settings)
    labels, preprocessing = tuple(example.label for example in discs), Preprocessing(size=size)
    card = Card(network=name, labels=labels, preprocessing=preprocessing, backbone=NETWORKS[name].backbone)
    torch.manual_seed(0)
    learner = Learner(build_network(card), card, recipe)
    state = fit(Accelerator(), learner, Batches(discs, labels, recipe), lambda _: {"score": 0}, tmp_path / "checkpoint")
    scores = evaluate(Model.around(state.average, card), discs)
    assert scores.top1 == 1
    assert scores.map50 == (pytest.approx(1, abs=0.1) if NETWORKS[name].finds_boxes else None)
