"""The compiled CPU path gives torch's answers, and its cache can never change them."""

import shutil
import subprocess
import sys

import numpy as np
import openvino as ov
import pytest
import torch
from openvino import opset13 as ops
from scipy.special import softmax

from core_models import load_model
from core_models.data.drawings import draw_blank, draw_leaf
from core_models.inference import compiled
from core_models.inference.compiled import Compiled
from core_models.inference.cpu import may_have_gpu, precisions
from core_models.inference.int8 import EXACT_LAYERS, quantise
from core_models.inference.registry import shipped_models
from core_models.inference.weights import pack
from tests.helpers import ROOT, in_fp32


@pytest.mark.parametrize("name", shipped_models())
def test_compiled_and_eager_agree(name, plantdoc):
    model, photos = load_model(name, "cpu"), [example.path for example in plantdoc[::20]]
    assert isinstance(model.runner, Compiled)
    ours, torchs = ([each.look(photo).outputs for photo in photos] for each in (model, in_fp32(model)))
    allowed = 1e-4 if model.runner.precision == "fp32" else 0.02
    for figure in (lambda o: softmax(o.logits).max(), lambda o: o.boxes, lambda o: o.leafness):
        errors = np.concatenate([np.abs(figure(a) - figure(b)).ravel() for a, b in zip(ours, torchs, strict=True)])
        assert not errors.size or np.median(errors) < allowed


def test_the_hardware_is_seen_as_torch_sees_it():
    features = torch.cpu.get_capabilities()
    assert ("bf16" in precisions()) == bool(features.get("avx512_bf16"))
    assert ("int8" in precisions()) == bool(features.get("avx_vnni") or features.get("avx512_vnni"))
    assert may_have_gpu() or not torch.accelerator.is_available()


def test_many_photos_get_the_answers_that_each_gets_alone(field):
    photos = [draw_leaf(1, 9), b"not a photo", draw_blank(0), draw_leaf(2, 0), draw_leaf(3, 20)]
    assert list(field.diagnose_many(photos, "tomato")) == [field.diagnose(photo, "tomato") for photo in photos]


def test_many_photos_are_not_all_read_ahead(field):
    taken = []
    answers = field.diagnose_many(taken.append(n) or b"" for n in range(1000))
    next(answers)
    assert len(taken) < 20


def test_a_warm_start_needs_neither_torch_nor_the_hub(field, drawing):
    code = (
        f"import sys, core_models; core_models.load_model(device='cpu').diagnose({str(drawing)!r}); print(*sys.modules)"
    )
    loaded = subprocess.check_output([sys.executable, "-c", code], text=True).split()
    assert "openvino" in loaded
    assert not {"torch", "huggingface_hub", "openvino_telemetry.main"} & set(loaded)


FIRST_PASSES = """
import concurrent.futures, threading, core_models, numpy
runners, start = [core_models.load_model("tssc", "cpu").runner for _ in range(4)], threading.Barrier(4)
def run(runner):
    runner._idle, start.wait()
    return runner(numpy.zeros((1, 96, 96, 3), "uint8"))[1].logits.tobytes()
print(len(set(concurrent.futures.ThreadPoolExecutor(4).map(run, runners))))
"""


def test_threads_that_all_start_at_once_do_not_hang():
    """Unguarded, about one fresh process in three does."""
    for _ in range(6):
        assert subprocess.check_output([sys.executable, "-c", FIRST_PASSES], text=True, timeout=120) == "1\n"


@pytest.fixture
def own_model(tmp_path, monkeypatch):
    monkeypatch.setenv("LEAFLENS_CACHE", str(tmp_path / "cache"))
    return shutil.copytree(ROOT / "tests/fixtures/format_1", tmp_path / "model")


@pytest.mark.compiles
def test_a_model_is_compiled_once_and_again_if_it_or_its_cache_changes(own_model, drawing, capfd):
    def logits_and_compiled():
        model = load_model(own_model, "cpu")
        return model.look(drawing).outputs.logits.tolist(), "Compiling" in capfd.readouterr().err

    first, compiled_first = logits_and_compiled()
    assert compiled_first
    assert logits_and_compiled() == (first, False)

    model = load_model(own_model, "cpu")
    damaged = bytearray(model.runner.file.read_bytes())
    damaged[len(damaged) // 2] ^= 0xFF
    model.runner.file.write_bytes(damaged)
    assert logits_and_compiled() == (first, True)
    assert logits_and_compiled() == (first, False)

    tensors = model.network.state_dict()
    (own_model / "model.safetensors").write_bytes(pack(tensors | {"classify.2.bias": tensors["classify.2.bias"] + 1}))
    assert logits_and_compiled() == (pytest.approx([logit + 1 for logit in first], abs=0.02), True)


@pytest.mark.compiles
def test_a_cache_that_cannot_be_written_costs_only_time(own_model, drawing):
    (own_model.parent / "cache").touch()
    assert load_model(own_model, "cpu").diagnose(drawing).error is None


@pytest.mark.compiles
def test_a_network_that_cannot_be_compiled_runs_in_torch(own_model, drawing, monkeypatch, capfd):
    failed = subprocess.CompletedProcess([], 1, b"", b"Traceback\nNo rule for aten.fft\n")
    monkeypatch.setattr(compiled.subprocess, "run", lambda *_, **__: failed)
    assert load_model(own_model, "cpu").diagnose(drawing).error is None
    assert "more slowly: No rule for aten.fft" in capfd.readouterr().err


def test_int8_layers_stay_close_whatever_the_range_of_each_token():
    """With OpenVINO's integer kernels off, so that a CPU without VNNI checks the same sums."""
    rng = np.random.default_rng(0)
    flow = tokens = ops.parameter([1, 6, 256], np.float32)
    for _ in range(EXACT_LAYERS + 2):
        flow = ops.matmul(flow, rng.normal(0, 1 / 16, (256, 256)).astype(np.float32), False, True)
    graph = ov.Model([flow], [tokens])
    inputs = (rng.normal(1, 1, (1, 6, 256)) * np.logspace(-3, 2, 6)[:, None]).astype(np.float32)
    options = {"INFERENCE_PRECISION_HINT": "f32", "LP_TRANSFORMS_MODE": "NO", "DYNAMIC_QUANTIZATION_GROUP_SIZE": 0}
    exact = ov.compile_model(graph, "CPU", options)(inputs)[0]
    quantise(graph)
    errors = (ov.compile_model(graph, "CPU", options)(inputs)[0] - exact).std(-1) / exact.std(-1)
    assert errors.min() > 1e-3
    assert errors.max() < 0.02
