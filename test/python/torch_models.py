"""Small models of `transformers` with random weights, and inputs for them."""

import torch
import transformers as hf
from torch.utils import _pytree as pytree

TEXT = {
    "vocab_size": 101,
    "hidden_size": 48,
    "intermediate_size": 72,
    "num_hidden_layers": 2,
    "num_attention_heads": 4,
}
DECODER = TEXT | {"num_key_value_heads": 2, "use_cache": False}


def text(batch=2, length=13, vocabulary=101):
    """The last row is padded."""
    mask = torch.ones(batch, length, dtype=torch.long)
    mask[-1, length * 2 // 3 + 1 :] = 0
    return {"input_ids": torch.randint(3, vocabulary, (batch, length)), "attention_mask": mask}


def image(size, batch=2):
    return {"pixel_values": torch.randn(batch, 3, size, size)}


def make_whisper():
    sizes = {"d_model": 32, "encoder_ffn_dim": 50, "encoder_attention_heads": 2}
    sizes |= {"decoder_attention_heads": 2, "encoder_layers": 2, "decoder_layers": 1}
    config = hf.WhisperConfig(num_mel_bins=10, max_source_positions=21, **sizes)
    return hf.WhisperModel(config).encoder, {"input_features": torch.randn(2, 10, 42)}


def make_t5():
    config = hf.T5Config(
        vocab_size=101, d_model=32, d_kv=8, d_ff=50, num_layers=2, num_heads=3, use_cache=False
    )
    inputs = text() | {"decoder_input_ids": torch.randint(101, (2, 7))}
    return hf.T5ForConditionalGeneration(config), inputs


def make_wav2vec2():
    convolutions = {"conv_dim": (8, 8), "conv_stride": (5, 2), "conv_kernel": (10, 3)}
    positions = {"num_conv_pos_embeddings": 16, "num_conv_pos_embedding_groups": 4}
    model = hf.Wav2Vec2ForCTC(hf.Wav2Vec2Config(**TEXT, **convolutions, **positions))
    return model, {"input_values": torch.randn(2, 400)}


def make_clip():
    vision = TEXT | {"image_size": 24, "patch_size": 8}
    tokens = TEXT | {"bos_token_id": 0, "eos_token_id": 2}
    config = hf.CLIPConfig(text_config=tokens, vision_config=vision, projection_dim=16)
    return hf.CLIPModel(config), text() | image(24, 3)


def make_segformer():
    sizes = {"depths": [1, 1], "sr_ratios": [4, 2], "hidden_sizes": [8, 16], "strides": [4, 2]}
    sizes |= {"patch_sizes": [7, 3], "num_attention_heads": [1, 2], "mlp_ratios": [2, 2]}
    config = hf.SegformerConfig(num_encoder_blocks=2, decoder_hidden_size=12, **sizes)
    return hf.SegformerForSemanticSegmentation(config), image(48)


def make_swin():
    sizes = {"embed_dim": 12, "depths": [2, 2], "num_heads": [2, 4], "window_size": 3}
    return hf.SwinModel(hf.SwinConfig(image_size=26, patch_size=2, **sizes)), image(26)


def make_deberta():
    options = {"relative_attention": True, "pos_att_type": ["p2c", "c2p"], "position_buckets": 8}
    return hf.DebertaV2Model(hf.DebertaV2Config(**TEXT, **options)), text()


def make_resnet():
    config = hf.ResNetConfig(embedding_size=8, hidden_sizes=[16, 32], depths=[1, 2])
    return hf.ResNetForImageClassification(config), image(37)


def make_gpt2():
    tokens = {"vocab_size": 101, "bos_token_id": 0, "eos_token_id": 0}
    config = hf.GPT2Config(n_embd=48, n_layer=2, n_head=4, use_cache=False, **tokens)
    return hf.GPT2LMHeadModel(config), text()


MODELS = {
    "bert": lambda: (hf.BertModel(hf.BertConfig(**TEXT)), text()),
    "gpt2": make_gpt2,
    "resnet": make_resnet,
    "vit": lambda: (hf.ViTModel(hf.ViTConfig(**TEXT, image_size=24, patch_size=8)), image(24)),
    "whisper": make_whisper,
    "clip": make_clip,
    "convnext": lambda: (
        hf.ConvNextV2Model(hf.ConvNextV2Config(num_stages=2, hidden_sizes=[8, 20], depths=[1, 1])),
        image(32),
    ),
    "deberta": make_deberta,
    "fnet": lambda: (hf.FNetModel(hf.FNetConfig(**TEXT)), {"input_ids": text()["input_ids"]}),
    "llama": lambda: (hf.LlamaForCausalLM(hf.LlamaConfig(**DECODER)), text()),
    "mamba": lambda: (
        hf.MambaModel(hf.MambaConfig(**TEXT, state_size=4, use_cache=False)),
        text(length=5),
    ),
    "mixtral": lambda: (hf.MixtralModel(hf.MixtralConfig(**DECODER, num_local_experts=4)), text()),
    "mobilenet": lambda: (
        hf.MobileNetV2Model(hf.MobileNetV2Config(depth_multiplier=0.25)),
        image(33),
    ),
    "segformer": make_segformer,
    "swin": make_swin,
    "t5": make_t5,
    "wav2vec2": make_wav2vec2,
}


def make_model(name):
    """The default weights have zero biases and unit norms, which would hide mistakes."""
    torch.manual_seed(0)
    model, inputs = MODELS[name]()
    with torch.no_grad():
        for key, value in model.state_dict().items():
            if value.is_floating_point() and value.ndim == 1:
                value += 0.2 * (torch.rand_like if "var" in key else torch.randn_like)(value)
            elif value.is_floating_point() and value.ndim > 1:
                value.normal_(0, value[0].numel() ** -0.5)
    return model.eval(), inputs


def get_tensors(outputs):
    return [leaf for leaf in pytree.tree_leaves(outputs) if torch.is_tensor(leaf)]


def measure_error(got, expected):
    """The largest difference in any output, over the largest of that output."""
    pairs = list(zip(get_tensors(got), get_tensors(expected), strict=True))
    assert pairs and all((y.shape, y.dtype) == (want.shape, want.dtype) for y, want in pairs)
    return (
        torch.stack([(y - want).abs().max() / want.abs().max() for y, want in pairs]).max().item()
    )
