"""Architectures of three libraries through plain `torch.compile`, forward and backward."""

import copy

import pytest
import timm
import torch
import torchvision
import transformers as hf
from torchvision.models import detection

from torch_models import DECODER, TEXT, get_tensors, image, text

pytestmark = pytest.mark.usefixtures("fresh_torch")
SEQ2SEQ = {"vocab_size": 101, "d_model": 32, "encoder_layers": 1, "decoder_layers": 1}
SEQ2SEQ |= {"encoder_ffn_dim": 40, "decoder_ffn_dim": 40, "use_cache": False}
SEQ2SEQ |= {"encoder_attention_heads": 2, "decoder_attention_heads": 2}


def of_transformers(kind, inputs, **sizes):
    return hf.AutoModel.from_config(getattr(hf, f"{kind}Config")(**sizes)), (), inputs


def of_images(model, size=32):
    return model, (torch.randn(2, 3, size, size),), {}


def make_detr():
    stages = {"hidden_sizes": [8, 16], "depths": [1, 1], "out_features": ["stage2"]}
    backbone = hf.ResNetConfig(embedding_size=8, **stages)
    config = hf.DetrConfig(backbone_config=backbone, num_queries=5, **SEQ2SEQ)
    return hf.DetrForObjectDetection(config), (), image(32)


def make_detector(kind, **sizes):
    backbone = torch.nn.Sequential(torch.nn.Conv2d(3, 8, 8, 8), torch.nn.ReLU())
    backbone.out_channels = 8
    anchors = detection.rpn.AnchorGenerator([(16, 32)], [(1.0,)])
    sizes["rpn_anchor_generator" if kind is detection.FasterRCNN else "anchor_generator"] = anchors
    model = kind(backbone, num_classes=3, min_size=64, max_size=64, **sizes)
    targets = [{"boxes": torch.tensor([[5.0, 9, 40, 33]]), "labels": torch.tensor([1])}]
    return model.train(), ([torch.rand(3, 48, 48)], targets), {}


def make_faster_rcnn():
    pool = torchvision.ops.MultiScaleRoIAlign(["0"], 3, 2)
    return make_detector(detection.FasterRCNN, box_roi_pool=pool, rpn_post_nms_top_n_train=20)


def make_lraspp():
    layers = {"low": torch.nn.Conv2d(3, 8, 3, 2), "high": torch.nn.Conv2d(8, 16, 3, 2)}
    stages = torch.nn.ModuleDict(layers)
    backbone = torchvision.models._utils.IntermediateLayerGetter(stages, {k: k for k in layers})
    return of_images(torchvision.models.segmentation.LRASPP(backbone, 8, 16, 4))


MODELS = {
    "albert": lambda: of_transformers("Albert", text(), embedding_size=16, **TEXT),
    "bart": lambda: of_transformers("Bart", text(), **SEQ2SEQ),
    "bloom": lambda: of_transformers("Bloom", text(), use_cache=False, **TEXT),
    "detr": make_detr,
    "dinov2": lambda: of_transformers("Dinov2", image(42), image_size=28, **TEXT),
    "gemma2": lambda: of_transformers("Gemma2", text(), head_dim=8, sliding_window=4, **DECODER),
    "longformer": lambda: of_transformers("Longformer", text(), attention_window=4, **TEXT),
    "mpnet": lambda: of_transformers("MPNet", text(), **TEXT),
    "qwen3_moe": lambda: of_transformers(
        "Qwen3Moe",
        text(),
        num_experts=4,
        num_experts_per_tok=2,
        moe_intermediate_size=16,
        **DECODER,
    ),
    "yolos": lambda: of_transformers("Yolos", image(32), image_size=[48, 48], **TEXT),
    "byobnet": lambda: of_images(timm.create_model("test_byobnet")),
    "efficientnet": lambda: of_images(timm.create_model("test_efficientnet_gn")),
    "mambaout": lambda: of_images(timm.create_model("test_mambaout")),
    "mixer": lambda: of_images(timm.models.MlpMixer(img_size=32, num_blocks=2, embed_dim=24)),
    "nfnet": lambda: of_images(timm.create_model("test_nfnet")),
    "densenet": lambda: of_images(torchvision.models.DenseNet(4, (2, 2), 8)),
    "faster_rcnn": make_faster_rcnn,
    "lraspp": make_lraspp,
    "retinanet": lambda: make_detector(detection.RetinaNet),
    "shufflenet": lambda: of_images(
        torchvision.models.ShuffleNetV2([2, 1, 1], [8, 16, 16, 32, 32])
    ),
    "squeezenet": lambda: of_images(torchvision.models.squeezenet1_1(), 64),
}


def in_training(model, args, kwargs):
    return model.train(), args, kwargs


def compare(model, args, kwargs, **options):
    twin, found = copy.deepcopy(model), []
    for own, run in (model, torch.compile(model, **options)), (twin, twin):
        torch.manual_seed(1)
        results = [y for y in get_tensors(run(*args, **kwargs)) if y.requires_grad]
        sum((y * torch.randn(y.shape).to(y.device)).sum() for y in results).backward()
        gradients = [p.grad.flatten() for p in own.parameters() if p.grad is not None]
        found.append([*results, torch.cat(gradients)])
    for got, expected in zip(*found, strict=True):
        torch.testing.assert_close(got, expected, rtol=0, atol=1e-3 * expected.abs().max().item())


@pytest.mark.long
@pytest.mark.parametrize("name", MODELS)
def test_results_and_gradients(name):
    compare(*in_training(*MODELS[name]()), backend="rlx")
