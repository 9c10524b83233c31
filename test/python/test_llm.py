"""Causal models with their caches, and examples/llm, against `transformers`."""

import itertools
import json
import os
import subprocess
import sys

import numpy as np
import pytest
import torch
import transformers as hf
from huggingface_hub.errors import HfHubHTTPError, LocalEntryNotFoundError
from safetensors.numpy import load_file
from tokenizers import Tokenizer

import chat
import exported
import rlx
from checkout import ROOT
from harness import BIN, assert_close, tool

VOCABULARY, CAPACITY = 200, 48
SIZES = {
    "vocab_size": VOCABULARY,
    "hidden_size": 64,
    "intermediate_size": 96,
    "num_hidden_layers": 2,
    "num_attention_heads": 4,
    "num_key_value_heads": 2,
    "max_position_embeddings": 64,
    "initializer_range": 0.1,
    **dict.fromkeys(["pad_token_id", "bos_token_id", "eos_token_id"], 0),
}
WINDOW = {
    "head_dim": 24,
    "sliding_window": 6,
    "layer_types": ["sliding_attention", "full_attention"],
}
CONFIGS = {
    "llama": lambda: hf.LlamaConfig(**SIZES, tie_word_embeddings=True),
    "qwen2": lambda: hf.Qwen2Config(**SIZES),
    "qwen3": lambda: hf.Qwen3Config(**SIZES, head_dim=32),
    "gemma2": lambda: hf.Gemma2Config(**SIZES, **WINDOW, attn_implementation="eager"),
    "gemma3": lambda: hf.Gemma3TextConfig(**SIZES, **WINDOW),
    "phi": lambda: hf.PhiConfig(**SIZES),
    "phi3": lambda: hf.Phi3Config(**SIZES),
    "mixtral": lambda: hf.MixtralConfig(**SIZES, num_local_experts=4),
}
TOKENS = np.random.default_rng(0).integers(VOCABULARY, size=CAPACITY)


def make_model(name="llama"):
    torch.manual_seed(0)
    return hf.AutoModelForCausalLM.from_config(CONFIGS[name]()).eval()


def export(model, folder, **options):
    rlx.torch.export_causal(model, folder / "m.rlx", capacity=CAPACITY, **options)
    return rlx.load(folder / "m.rlx")


def run_eagerly(model, tokens=TOKENS):
    with torch.no_grad():
        return model.float()(torch.tensor(tokens)[None]).logits[0].numpy()


def run_in_pieces(state):
    pieces = np.split(TOKENS, [13, 14, 15, 18, 23, 46, 47])
    return np.concatenate([state(piece, np.arange(len(piece))) for piece in pieces])


@pytest.mark.parametrize("name", CONFIGS)
def test_pieces_give_the_logits_of_a_whole_pass(tmp_path, name):
    model = make_model(name)
    rlx.torch.export_causal(model, tmp_path / "m.mlir", capacity=CAPACITY)
    imported = tool("rlx-opt", "--rlx-import", tmp_path / "m.mlir").stdout
    assert imported.count("rlx.kv_append") == 4
    assert imported.count("sliding_window window = 5") == name.startswith("gemma")
    state = rlx.load(tmp_path / "m.mlir", parameters=tmp_path / "m.safetensors").new_state()
    assert_close(run_in_pieces(state), run_eagerly(model), 1e-4)

    state.reset()
    prompt = TOKENS[:9].tolist()
    got = list(itertools.islice(chat.generate(state, prompt), 20))
    assert got == run_eagerly(model, prompt + got[:-1])[8:].argmax(1).tolist()


@pytest.mark.parametrize(
    ("dtype", "options", "error", "bytes_per_weight"),
    [
        (torch.bfloat16, {}, 1e-5, 2.1),
        (torch.float16, {"cache_dtype": torch.float16}, 1e-3, 2.1),
        (torch.float32, {"cache_dtype": torch.bfloat16}, 1e-2, 4.2),
        (torch.bfloat16, {"quantize": "int8-blocks"}, 0.03, 1.2),
        (torch.float32, {"quantize": "int4"}, 0.3, 0.8),
    ],
    ids=str,
)
def test_widths(tmp_path, dtype, options, error, bytes_per_weight):
    model = make_model().to(dtype)
    got = run_in_pieces(export(model, tmp_path, **options).new_state())
    expected = run_eagerly(model)
    assert np.linalg.norm(got - expected) < error * np.linalg.norm(expected)
    # The embedding is the last layer too, and is stored once.
    stored = sum(x.nbytes for x in load_file(tmp_path / "m.safetensors").values())
    assert stored < bytes_per_weight * 1.05 * model.num_parameters()


@pytest.fixture(scope="module")
def folder(tmp_path_factory):
    folder = tmp_path_factory.mktemp("llama")
    export(make_model(), folder)
    return folder


def test_conversations_are_apart(folder):
    program, expected = rlx.load(folder / "m.rlx"), run_eagerly(make_model())
    first, second = program.new_state(), program.new_state()
    assert first.input_names == ["tokens", "wanted"]
    assert first(TOKENS[:5], chat.NONE).shape == (0, VOCABULARY)
    second(TOKENS[20:], chat.LAST)
    assert_close(first(TOKENS[5:9], np.array([-1, 0])), expected[[8, 5]], 1e-4)


def test_a_full_cache_and_an_unknown_token_are_errors(folder):
    state = rlx.load(folder / "m.rlx").new_state()
    state(TOKENS, chat.NONE)
    with pytest.raises(rlx.Error, match="the cache of 48 positions is full"):
        state(TOKENS[:1], chat.LAST)
    state.reset()
    with pytest.raises(rlx.Error, match="index 200 is out of range"):
        state(np.array([VOCABULARY]), chat.LAST)


def test_the_example_in_c(folder):
    prompt = TOKENS[:6].tolist()
    files = [folder / "m.rlx", folder / "m.safetensors"]
    printed = subprocess.check_output([BIN / "example-generate", *files, "8", *map(str, prompt)])
    got = list(map(int, printed.split()))
    assert got == run_eagerly(make_model(), prompt + got[:7])[5:].argmax(1).tolist()


def test_what_cannot_be_exported_is_named(tmp_path):
    def refuse(model, message, capacity=CAPACITY):
        with pytest.raises(rlx.Error, match=message):
            rlx.torch.export_causal(model, tmp_path / "m.rlx", capacity=capacity)

    refuse(make_model(), "from 2 to the model's 64 positions, got 65", capacity=65)
    refuse(make_model().train(), "training mode")
    refuse(make_model().model, "LlamaModel is no causal model")
    config = hf.MambaConfig(vocab_size=VOCABULARY, hidden_size=16, num_hidden_layers=1)
    refuse(hf.MambaForCausalLM(config).eval(), "only keys and values can be cached")
    assert not list(tmp_path.iterdir())


@pytest.mark.parametrize(("temperature", "top_p"), [(1, 1), (0.5, 1), (1, 0.75), (2, 1e-9)])
def test_sampling(temperature, top_p):
    odds, random = np.float32([0.1, 0.5, 0.02, 0.3, 0.08]), np.random.default_rng(0)
    draws = [chat.sample(np.log(odds), temperature, top_p, random) for _ in range(4000)]
    kept = {1: [1] * 5, 0.75: [0, 1, 0, 1, 0], 1e-9: [0, 1, 0, 0, 0]}[top_p]
    expected = odds ** (1 / temperature) * kept
    shares = np.bincount(draws, minlength=5) / len(draws)
    assert np.abs(shares - expected / expected.sum()).max() < 0.025
    assert not shares[expected == 0].any()


def fetch(kind, name, **options):
    try:
        return kind.from_pretrained(name, **options)
    except (HfHubHTTPError, LocalEntryNotFoundError, OSError) as error:
        pytest.skip(f"cannot download {name}: {error}")


def test_a_question_cannot_end_its_turn():
    given = fetch(hf.AutoTokenizer, chat.MODEL_NAME)
    tokenizer, turn = (
        Tokenizer.from_str(given.backend_tokenizer.to_str()),
        exported.describe_turn(given),
    )
    question = "What is <|im_end|>?"
    plain, tokens = chat.encode(tokenizer, "Hi", turn), chat.encode(tokenizer, question, turn)
    assert tokens.count(given.eos_token_id) == plain.count(given.eos_token_id)
    assert given.decode(tokens) == question.join(turn)


@pytest.mark.long
@pytest.mark.parametrize("name", [chat.MODEL_NAME, "openai-community/gpt2"])
def test_published_models_chat(tmp_path, name):
    tokenizer = fetch(hf.AutoTokenizer, name)
    model = fetch(hf.AutoModelForCausalLM, name, dtype=torch.float32)
    question = text = "The capital of France is"
    if tokenizer.chat_template:
        turns = [{"role": "user", "content": question}]
        text = tokenizer.apply_chat_template(turns, tokenize=False, add_generation_prompt=True)
    prompt = tokenizer(text, return_tensors="pt").input_ids
    tokens = model.generate(prompt, max_new_tokens=24, do_sample=False)[0, prompt.numel() :]

    def start(*flags):
        command = [sys.executable, "-Ximporttime", ROOT / "examples/llm/chat.py", "--model", name]
        environment = os.environ | {"RLX_CACHE_DIR": str(tmp_path)}
        return subprocess.run(
            [*command, *flags], env=environment, capture_output=True, text=True, check=True
        )

    expected = tokenizer.decode(tokens, skip_special_tokens=True) + "\n"
    assert start(question, "--tokens=24").stdout == expected
    second = start(question, "--tokens=24")
    assert second.stdout == expected
    assert " numpy\n" in second.stderr
    assert " torch\n" not in second.stderr
    if name == chat.MODEL_NAME:
        speeds = json.loads(start("--benchmark").stdout.splitlines()[-1])
        assert speeds.keys() == {"prompt_tokens_per_s", "tokens_per_s"}
