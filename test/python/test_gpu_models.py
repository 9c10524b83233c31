"""Whole models for GPUs: small ones under emulation, and full-size ones as far as machine code."""

import pytest
import torch
import transformers as hf

import rlx
from checkout import require_tools
from harness import GPUS
from test_gpu_code import CHIPS, check_resources
from torch_models import get_tensors, image, make_model, measure_error

FULL_SIZE = {
    "gpt2": lambda: hf.GPT2LMHeadModel(hf.GPT2Config(use_cache=False)),
    "bert": lambda: hf.BertModel(hf.BertConfig()),
    "resnet": lambda: hf.ResNetForImageClassification(hf.ResNetConfig()),
}


@pytest.mark.parametrize("target", GPUS)
@pytest.mark.parametrize("name", ["gpt2", "resnet"])
def test_small_model(name, target, tmp_path, capfd):
    require_tools(target)
    model, inputs = make_model(name)
    with torch.no_grad():
        expected = get_tensors(model(**inputs))
    rlx.torch.export(model, (), tmp_path / "m.rlx", kwargs=inputs, target=target)
    results = rlx.load(tmp_path / "m.rlx", emulate=True).run(list(inputs.values()))
    assert measure_error([torch.from_numpy(y) for y in results], expected) <= 1e-4
    # The host refuses a token or a position that has no embedding.
    assert capfd.readouterr().err.count("copies to the host") == (2 if name == "gpt2" else 0)


@pytest.mark.long
@pytest.mark.parametrize("name", FULL_SIZE)
def test_full_size_model_assembles_without_spills(name, tmp_path):
    model = FULL_SIZE[name]().eval()
    inputs = image(224, 1) if name == "resnet" else {"input_ids": torch.zeros(1, 128, dtype=int)}
    program = torch.export.export(model, (), inputs)
    for target in CHIPS:
        require_tools(target)
        rlx.torch.export(program, (), tmp_path / "m.rlx", target=target)
        assert "matmul" in check_resources(tmp_path / "m.rlx", target)


@pytest.mark.long
@pytest.mark.parametrize("target", ["cuda:sm_90", "cuda:sm_90a", "rocm:gfx942"])
@pytest.mark.parametrize("name", ["bert", "resnet", "llama", "llama_int4"])
def test_no_spills_in_half_precision(name, target, tmp_path):
    """The layers of a transformer share their kernels, so that one stands for all."""
    require_tools(target)
    path = tmp_path / "m.rlx"
    if name.startswith("llama"):
        sizes = {"hidden_size": 576, "intermediate_size": 1536, "num_hidden_layers": 1}
        config = hf.LlamaConfig(num_attention_heads=9, num_key_value_heads=3, **sizes)
        model, mode = hf.LlamaForCausalLM(config).bfloat16().eval(), name[6:] or None
        rlx.torch.export_causal(model, path, capacity=2048, target=target, quantize=mode)
    elif name == "bert":
        model = hf.BertModel(hf.BertConfig(num_hidden_layers=1)).half().eval()
        rlx.torch.export(model, (torch.zeros(8, 128, dtype=int),), path, target=target)
    else:
        model = FULL_SIZE[name]().half().eval()
        rlx.torch.export(model, (torch.zeros(8, 3, 224, 224).half(),), path, target=target)
    assert "matmul" in check_resources(path, target)
