"""Compares with eager PyTorch on the sample inputs that PyTorch tests its own ops with."""

import functools
import random
import warnings

import torch
from torch._functorch.aot_autograd import aot_function
from torch._functorch.partitioners import min_cut_rematerialization_partition
from torch.utils import _pytree as pytree

from rlx.torch._decompositions import get_training_decompositions
from rlx.torch._graph import CompiledGraph

TOLERANCES = {torch.bfloat16: 3e-2, torch.float16: 4e-3, torch.float64: 1e-9}


@functools.cache
def get_ops():
    from torch.testing._internal.common_methods_invocations import op_db

    return {op.full_name: op for op in op_db}


def assert_close(got, expected, tolerance=None):
    """Floats may be off by a fraction of themselves, or of the largest."""
    for y, want in zip(pytree.tree_leaves(got), pytree.tree_leaves(expected), strict=True):
        bound = scale = 0
        if torch.is_tensor(want) and (want.is_floating_point() or want.is_complex()):
            bound = tolerance or TOLERANCES.get(want.dtype, 3e-5)
            finite = want.detach()[want.isfinite()].abs()
            scale = max(finite.max().item(), 1e-2) if finite.numel() else 0
        torch.testing.assert_close(y, want, rtol=0, atol=bound * scale, equal_nan=True)


def differentiate(outputs, tensors):
    outputs = [y for y in pytree.tree_leaves(outputs) if torch.is_tensor(y) and y.requires_grad]
    tensors = [x for x in tensors if x.requires_grad]
    if not outputs:
        return []
    torch.manual_seed(0)
    seeds = [torch.randn(y.shape, dtype=y.dtype) for y in outputs]
    return torch.autograd.grad(outputs, tensors, seeds, materialize_grads=True)


def check_op(name, dtype, count, with_gradients=False, target="cpu", dynamic=False, seed=0):
    """All samples go into one graph, to be compiled once."""
    op = get_ops()[name]
    torch.manual_seed(seed)
    samples = list(op.sample_inputs("cpu", dtype, requires_grad=with_gradients))
    samples = random.Random(seed).sample(samples, min(count, len(samples)))
    leaves, tree = pytree.tree_flatten([((s.input, *s.args), s.kwargs) for s in samples])
    places = [i for i, leaf in enumerate(leaves) if torch.is_tensor(leaf)]

    def call(*tensors):
        given = dict(zip(places, tensors, strict=True))
        calls = pytree.tree_unflatten([given.get(i, x) for i, x in enumerate(leaves)], tree)
        return pytree.tree_leaves([op.op(*args, **kwargs) for args, kwargs in calls])

    def evaluate(function):
        tensors = [
            leaves[i].detach().clone().requires_grad_(leaves[i].requires_grad) for i in places
        ]
        torch.manual_seed(seed)
        outputs = function(*tensors)
        return outputs, differentiate(outputs, tensors)

    compiled = aot_function(
        call,
        lambda graph, _: CompiledGraph(graph, (), target, may_fall_back=False),
        decompositions=get_training_decompositions(),
        partition_fn=min_cut_rematerialization_partition,
        dynamic=dynamic,
    )
    with warnings.catch_warnings(action="ignore"):
        assert_close(evaluate(compiled), evaluate(call))
