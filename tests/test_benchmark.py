import io

import pandas as pd
import pytest
import torch

from core_models import load_model
from core_models.evaluation.benchmark import benchmark
from core_models.evaluation.costs import count_parameters, multiply_adds, peak_bytes
from core_models.evaluation.timing import time_interleaved
from core_models.networks.baseline import Baseline
from core_models.training.ablation import summarise
from core_models.training.plan import plan_run
from core_models.training.start import starting_network
from tests.helpers import leaflens


def printed_table(capsys):
    return pd.read_csv(io.StringIO(capsys.readouterr().out), index_col="model")


def test_costs_of_a_case_worked_out_by_hand():
    network = torch.nn.Conv2d(3, 4, 1, bias=False).requires_grad_(False)
    assert (count_parameters(network), count_parameters(network, trained_only=True)) == (12, 0)
    assert multiply_adds(network, 10) == 12 * 100
    assert peak_bytes(network, lambda: (torch.ones(1000) + 1).view(10, 100) * 2 * 3) == 4 * (12 + 2 * 1000)


def test_jobs_take_turns_after_a_warm_up():
    calls = []
    times = time_interleaved([lambda: calls.append("a"), lambda: calls.append("b")], torch.device("cpu"), 2, warm_up=3)
    assert (calls, times.shape) == (["a", "b"] * 5, (2, 2))


def test_the_command_times_and_scores_models_side_by_side(drawn_set, capsys):
    options = ["--data", drawn_set, "--batch", 2, "--rounds", 2, "--format", "csv", "--device", "cpu"]
    assert leaflens("benchmark", "tomformer", "timm/resnet18", *options) == 0
    ours, rival = (row for _, row in printed_table(capsys).iterrows())
    assert (ours.parameters_m, ours.trained_m) == pytest.approx((23.4, 1.35), abs=0.1)
    assert (ours.pretraining, ours.unknown_labels) == ("timm/vit_small_patch14_dinov2.lvd142m", "healthy, leaf_spot")
    assert ours.top1_low <= ours.top1 < ours.top1_high
    assert ours.file_mb > 88
    assert (rival.parameters_m, rival.multiply_adds_g) == pytest.approx((11.2, 1.81), abs=0.01)
    assert rival.peak_memory_mb > 4 * rival.parameters_m
    assert rival.photos_per_second == pytest.approx(2000 / rival.network_ms, rel=0.01)
    assert (rival.pretraining, pd.isna(rival.top1)) == ("random weights", True)
    assert "thread" in rival.hardware


@pytest.mark.skipif(not torch.cuda.is_available(), reason="needs a CUDA GPU")
def test_a_benchmark_uses_the_gpu():
    assert torch.cuda.get_device_name() in benchmark(["field"], rounds=2).hardware[0]


@pytest.mark.parametrize("name", ["resnet10t", "vit_tiny_patch16_224", "swin_tiny_patch4_window7_224"])
@torch.no_grad()
def test_a_timm_network_is_unchanged_by_its_split(name):
    network, images = Baseline(name, 64, 3), torch.randn(2, 3, 64, 64)
    assert network.trunk(images)[0].shape[1] == network.model.num_features
    assert torch.allclose(network(images).logits, network.model(images), atol=1e-5)


def test_a_timm_network_is_trained_by_the_same_loop(drawn_set, tmp_path):
    settings = ["--recipe", "small", "--set", "steps=40", "--set", "batch=8"]
    assert leaflens("train", "timm/resnet10t", drawn_set, "--out", tmp_path, *settings) == 0
    assert load_model(tmp_path).diagnose(drawn_set / "test/Leaf Spot/9.png").label == "leaf_spot"


def test_a_timm_name_with_a_tag_starts_from_its_published_weights(drawn_set):
    def has_learned(name):
        card = plan_run(name, [str(drawn_set)], "default", [], None).card
        return bool(starting_network(card, None).model.bn1.running_mean.any())

    assert (has_learned("timm/resnet18.a1_in1k"), has_learned("timm/resnet18")) == (True, False)


def test_an_ablation_trains_each_variant(drawn_set, tmp_path, capsys):
    settings = ["--seeds", 1, "--set", "steps=2", "--set", "batch=4", "--format", "csv"]
    assert leaflens("ablate", "tssc", drawn_set, "--out", tmp_path, *settings) == 0
    table = printed_table(capsys)
    assert list(table.index) == ["all on", "no tnca", "no cse", "no sa", "all off"]
    assert table.parameters_m["all off"] < table.parameters_m["no sa"] < table.parameters_m["all on"]
    assert table["mean"].notna().all()
    assert load_model(tmp_path / "no-cse-0").card.options == {"cse": False}


def test_an_ablation_says_when_a_difference_is_noise():
    full = [0.90, 0.91, 0.92]
    assert summarise(full, None)["mean_high"] == pytest.approx(0.91 + 4.303 * 0.01 / 3**0.5, abs=1e-4)
    assert summarise([0.88, 0.90, 0.92], full)["against_all_on"] == "within the noise"
    assert summarise([0.80, 0.81, 0.82], full)["against_all_on"] == "worse"
