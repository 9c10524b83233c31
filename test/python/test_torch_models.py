"""Whole models through `torch.compile`, against eager PyTorch."""

import os

import pytest
import torch
import transformers as hf

from torch_models import MODELS, get_tensors, image, make_model, measure_error, text


@pytest.fixture(autouse=True)
def _forget_graphs():
    torch.compiler.reset()


def check(model, inputs, bound):
    with torch.no_grad():
        compiled = torch.compile(model, backend="rlx", fullgraph=True)
        # Eager first: some models install hooks in their first call, which Dynamo cannot trace.
        expected = model(**inputs)
        error = measure_error(compiled(**inputs), expected)
    print(f"largest difference, over the largest output: {error:.2g}")
    assert error <= bound


@pytest.mark.parametrize("name", MODELS)
def test_small_model(name):
    check(*make_model(name), 1e-4)


@pytest.mark.parametrize("name", ["bert", "llama"])
def test_one_graph_for_any_batch_and_length(name):
    model, _ = make_model(name)
    compiled = torch.compile(model, backend="rlx", fullgraph=True, dynamic=True)
    with torch.no_grad():
        for number, inputs in enumerate([text(3, 13), text(2, 41), text(5, 2)]):
            with torch.compiler.set_stance("fail_on_recompile" if number else "default"):
                assert measure_error(compiled(**inputs), model(**inputs)) <= 1e-4


@pytest.mark.parametrize("name", ["gpt2", "resnet"])
def test_gradients_in_training_mode(name):
    gradients = []
    for prepare in (lambda m: torch.compile(m, backend="rlx", fullgraph=True), lambda m: m):
        model, inputs = make_model(name)
        get_tensors(prepare(model.train())(**inputs))[0].square().mean().backward()
        state = [p.grad for p in model.parameters()], list(model.buffers())
        gradients.append([torch.cat([x.flatten().float() for x in part]) for part in state if part])
    assert measure_error(*gradients) <= 1e-4


PUBLISHED = {
    "sentence-transformers/all-MiniLM-L6-v2": (hf.AutoModel, lambda: text(2, 128, 30000)),
    "openai-community/gpt2": (hf.AutoModelForCausalLM, lambda: text(1, 128, 50000)),
    "microsoft/resnet-50": (hf.AutoModelForImageClassification, lambda: image(224, 1)),
    "google/vit-base-patch16-224": (hf.AutoModelForImageClassification, lambda: image(224, 1)),
    "openai/whisper-tiny": (hf.AutoModel, lambda: {"input_features": torch.randn(1, 80, 3000)}),
}


@pytest.mark.skipif(
    "RLX_PUBLISHED" not in os.environ, reason="set RLX_PUBLISHED to download 1.2 GB"
)
@pytest.mark.parametrize("name", PUBLISHED)
def test_published_model(name):
    kind, make_inputs = PUBLISHED[name]
    model = kind.from_pretrained(name, dtype=torch.float32).eval()
    torch.manual_seed(0)
    check(model.encoder if "whisper" in name else model, make_inputs(), 1e-3)
