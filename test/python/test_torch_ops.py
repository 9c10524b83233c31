"""ATen ops, on the samples of PyTorch's own tests."""

import re

import pytest
import torch

from checkout import ROOT
from opinfo import check_op, get_ops
from rlx.torch._decompositions import is_imported

# One name or a few for each rule. `.` stands for `nn.functional.`.
DIFFERENTIATED = [
    "addmm",
    "baddbmm",
    "matmul",
    "einsum",
    ".linear",
    ".conv1d",
    ".conv2d",
    ".conv3d",
    ".conv_transpose2d",
    ".batch_norm",
    ".layer_norm",
    ".group_norm",
    ".rms_norm",
    "softmax",
    "log_softmax",
    ".cross_entropy",
    ".gelu",
    ".elu",
    ".silu",
    ".hardswish",
    ".leaky_relu",
    ".softplus",
    ".max_pool2d",
    ".max_pool3d",
    ".avg_pool2d",
    ".adaptive_avg_pool2d",
    ".interpolate.bilinear",
    ".interpolate.nearest",
    ".pad.reflect",
    ".embedding",
    ".unfold",
    "gather",
    "scatter_add",
    "index_select",
    "slice_scatter",
    "as_strided",
    "diagonal",
    "cat",
    "amax",
    "var",
    "prod",
    "cumsum",
    "sort",
    "topk",
    "pow",
    "atan2",
    "clamp",
    "fft.rfft",
    ".pad.replicate",
    ".embedding_bag",
    "grid_sampler_2d",
    "grid_sampler_3d",
    "_upsample_bilinear2d_aa",
    "cdist",
    "put",
    "logcumsumexp",
    "lgamma",
    "linalg.cholesky",
    "linalg.inv",
    "linalg.lu",
    "linalg.qr",
    "linalg.pinv",
    "linalg.solve_triangular",
    "matrix_exp",
]
FORWARD = [
    "addbmm",
    ".interpolate.bicubic",
    ".interpolate.trilinear",
    ".adaptive_max_pool2d",
    ".pdist",
    "scatter",
    "scatter_reduce.mean",
    "scatter_reduce.amax",
    "index_put",
    "index_add",
    "masked_scatter",
    "unfold",
    "roll",
    "repeat",
    "split_with_sizes",
    "tril",
    "cummax",
    "median",
    "kthvalue",
    "argmin",
    "searchsorted",
    "bucketize",
    "arange",
    "linspace",
    "eye",
    "erfc",
    "acosh",
    "expm1",
    "isinf",
    "round.decimals_3",
    "fft.fft2",
    "fft.irfft",
    "nanmedian",
    "nonzero_static",
    "frexp",
    "angle",
    "nextafter",
    "erfinv",
    "i0",
    "special.i1e",
    "digamma",
    "polygamma.polygamma_n_2",
    "special.zeta",
    "special.erfcx",
    "special.ndtri",
    "special.spherical_bessel_j0",
    "special.chebyshev_polynomial_v",
    "special.shifted_chebyshev_polynomial_u",
    "special.hermite_polynomial_h",
    "special.laguerre_polynomial_l",
    "special.legendre_polynomial_p",
    "cholesky_inverse",
    "cholesky_solve",
    "geqrf",
    "ormqr",
    "lu_unpack",
    "triangular_solve",
    "linalg.det",
    "linalg.slogdet",
    "linalg.solve",
    "linalg.lu_factor",
    "linalg.lu_solve",
    "linalg.householder_product",
    "linalg.eigvalsh",
    "linalg.svdvals",
    "linalg.pinv.hermitian",
]
OF_ALL_TYPES = [
    "add",
    "sub",
    "mul",
    "div.floor_rounding",
    "div.trunc_rounding",
    "remainder",
    "fmod",
    "maximum",
    "sign",
    "abs",
    "ge",
    "logical_xor",
    "bitwise_and",
    "where",
    "sum",
    "any",
    "max.reduction_with_dim",
    "cumsum",
    "flip",
    "full_like",
]


def spell(name):
    return re.sub(r"^\.", "nn.functional.", name)


@pytest.mark.parametrize("name", DIFFERENTIATED)
def test_with_gradients(name):
    check_op(spell(name), torch.float32, 3, with_gradients=True)


@pytest.mark.parametrize("name", FORWARD)
def test_forward(name):
    check_op(spell(name), torch.float32, 3)


@pytest.mark.parametrize("name", OF_ALL_TYPES)
def test_types(name):
    dtypes = {torch.bool, torch.uint8, torch.int64, torch.bfloat16}
    for dtype in sorted(dtypes & set(get_ops()[name].supported_dtypes("cpu")), key=str):
        check_op(name, dtype, 2)


def test_the_docs_count_the_core_ops():
    names = {
        (s.name[6:], s.overload_name)
        for s in torch._C._jit_get_all_schemas()
        if s.name[:6] == "aten::"
    }
    ops = [getattr(getattr(torch.ops.aten, name), kind or "default", None) for name, kind in names]
    core = [op for op in ops if torch.Tag.core in getattr(op, "tags", ())]
    missing = [op.__name__.split(".")[0] for op in core if not is_imported(op)]
    page = " ".join((ROOT / "docs/importing.md").read_text().split())
    assert f"{len(core) - len(missing)} of the {len(core)} Core ATen" in page
    assert all(f"`{name}" in page for name in missing)
