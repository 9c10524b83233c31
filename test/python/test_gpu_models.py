"""Whole models for GPUs: small ones under emulation, and full-size ones as far as machine code."""

import pytest
import torch
import transformers as hf

import rlx
from checkout import has_toolkit
from harness import GPUS
from test_gpu_code import CHIPS, read_gpu_code
from torch_models import get_tensors, image, make_model, measure_error

FULL_SIZE = {
    "gpt2": lambda: hf.GPT2LMHeadModel(hf.GPT2Config(use_cache=False)),
    "bert": lambda: hf.BertModel(hf.BertConfig()),
    "resnet": lambda: hf.ResNetForImageClassification(hf.ResNetConfig()),
}


def need_toolkit(target):
    if not has_toolkit(target):
        pytest.skip("NVIDIA's toolkit is not installed")


@pytest.mark.parametrize("target", GPUS)
@pytest.mark.parametrize("name", ["gpt2", "resnet"])
def test_small_model(name, target, tmp_path, capfd):
    need_toolkit(target)
    model, inputs = make_model(name)
    with torch.no_grad():
        expected = get_tensors(model(**inputs))
    rlx.torch.export(model, (), tmp_path / "m.rlx", kwargs=inputs, target=target)
    results = rlx.load(tmp_path / "m.rlx", emulate=True).run(list(inputs.values()))
    assert measure_error([torch.from_numpy(y) for y in results], expected) <= 1e-4
    # The host refuses a token or a position that has no embedding.
    assert capfd.readouterr().err.count("copies to the host") == (2 if name == "gpt2" else 0)


@pytest.mark.parametrize("name", FULL_SIZE)
def test_full_size_model_assembles(name, tmp_path):
    model = FULL_SIZE[name]().eval()
    inputs = image(224, 1) if name == "resnet" else {"input_ids": torch.zeros(1, 128, dtype=int)}
    program = torch.export.export(model, (), inputs)
    for target in CHIPS:
        need_toolkit(target)
        rlx.torch.export(program, (), tmp_path / "m.rlx", target=target)
        assert b"matmul" in read_gpu_code((tmp_path / "m.rlx").read_bytes())
