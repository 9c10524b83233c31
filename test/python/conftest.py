"""Chooses seeded samples: of the op tests for emulated GPUs and Arm, and of the long suites."""

import math
import os
import random
from collections import defaultdict

import pytest

import harness
from checkout import require_tools

# A test that found its artifact in the cache would not test the compiler.
os.environ["RLX_CACHE_MB"] = "0"

OP_TESTS = """activation_ops attention_ops bf16_products control_flow convolution dynamic
factorization_ops integer_codes jax_ops jax_programs jax_regions jax_types math matmul movement_ops
normalization_ops quantization_ops raise random_geometry random_programs rlx_ops spectral_ops
splat_ops stablehlo transformers window_ops"""


def pytest_addoption(parser):
    parser.addoption("--gpu-share", type=float, default=0.05, help="the share that GPUs run")
    parser.addoption(
        "--gpus", default=",".join([*harness.GPUS, "cpu:neoverse-v1"]), help="their targets"
    )
    parser.addoption("--long-share", type=float, default=1, help="the share of each long suite")
    parser.addoption("--link-faults", type=int, default=12, help="how many are injected")


@pytest.fixture(autouse=True)
def emulated_gpu(request):
    target = getattr(request, "param", None)
    require_tools(target or "cpu")
    token = harness.GPU.set(target)
    yield target
    harness.GPU.reset(token)


@pytest.fixture
def fresh_torch():
    import torch

    torch.compiler.reset()
    torch.manual_seed(0)


@pytest.fixture
def inference(fresh_torch):
    import torch

    with torch.no_grad():
        yield


@pytest.hookimpl(trylast=True)
def pytest_generate_tests(metafunc):
    if metafunc.module.__name__.removeprefix("test_") in OP_TESTS.split():
        gpus = metafunc.config.getoption("gpus").split(",")
        metafunc.parametrize("emulated_gpu", [None, *gpus], ids=["host", *gpus], indirect=True)


def is_chosen(item, share):
    parameters = item.callspec.params if hasattr(item, "callspec") else {}
    if not parameters.get("emulated_gpu"):
        return True
    return parameters.get("target", "cpu") == "cpu" and random.Random(item.nodeid).random() < share


def list_unsampled(items, share):
    """Each test that is marked `long` keeps that share of its cases, and at least one."""
    suites = defaultdict(list)
    for item in items:
        if item.get_closest_marker("long"):
            suites[item.nodeid.partition("[")[0]].append(item)
    for name, cases in suites.items():
        random.Random(name).shuffle(cases)
        yield from cases[max(1, math.ceil(share * len(cases))) :]


def pytest_collection_modifyitems(config, items):
    chosen = [item for item in items if is_chosen(item, config.getoption("gpu_share"))]
    unsampled = set(list_unsampled(chosen, config.getoption("long_share")))
    items[:] = [item for item in chosen if item not in unsampled]
