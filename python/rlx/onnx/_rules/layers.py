"""Products and norms."""

from __future__ import annotations

from collections.abc import Sequence
from typing import Any

from rlx.onnx._builder import Builder, rule
from rlx.onnx._rules.movement import multiply_all
from rlx.onnx._value import Unsupported, Value


@rule("Gemm")
def gemm(
    b: Builder,
    x: Value,
    y: Value,
    bias: Value | None = None,
    alpha: float = 1,
    beta: float = 1,
    transA: int = 0,
    transB: int = 0,
) -> Value:
    product = (x.move(-1, -2) if transA and x.rank > 1 else x) @ (y.move(-1, -2) if transB else y)
    product = product if alpha == 1 else product * alpha
    return product + (bias if beta == 1 else bias * beta) if bias and beta else product


def spell_axes(term: str, rank: int) -> list[Any]:
    """The label of each axis. Those of an ellipsis are negative numbers."""
    before, dots, after = term.partition("...")
    count = rank - len(before) - len(after)
    if count < 0 or (count and not dots):
        raise Unsupported(f"'{term}' does not suit a rank of {rank}")
    return [*before, *range(-count, 0), *after]


def take_diagonals(x: Value, labels: list[Any]) -> tuple[Value, list[Any]]:
    while repeated := next((label for label in labels if labels.count(label) > 1), None):
        first = labels.index(repeated)
        second = labels.index(repeated, first + 1)
        size, x = x.extent(first), x.move(second, -1).move(first, -2)
        x = x.reshape([*x.static[:-2], size * size]).narrow(-1, 0, size * size, size + 1)
        labels = [label for i, label in enumerate(labels) if i not in (first, second)] + [repeated]
    return x, labels


def contract(b: Builder, terms: Sequence[tuple[Value, list[Any]]], kept: set[Any]) -> Any:
    """The product of two tensors with labelled axes, summed over those that are not `kept`."""
    (x, left), (y, right) = terms
    batch = [label for label in left if label in right and label in kept]
    summed = [label for label in left if label in right and label not in kept]
    rows, columns = [k for k in left if k not in right], [k for k in right if k not in left]

    def arrange(z: Value, own: list[Any], *groups: list[Any]) -> Value:
        sizes = [multiply_all(b, (z.size(own.index(k)) for k in group)) for group in groups]
        order = [own.index(label) for group in groups for label in group]
        return z.transpose(order).op("Reshape", b.concat(sizes), allowzero=1)

    singles = [[label] for label in batch]
    product = arrange(x, left, *singles, rows, summed) @ arrange(
        y, right, *singles, summed, columns
    )
    sizes = [x.size(left.index(k)) for k in rows] + [y.size(right.index(k)) for k in columns]
    shape = b.concat([product.op("Shape", end=len(batch)), *sizes])
    return product.op("Reshape", shape, allowzero=1), batch + rows + columns


@rule("Einsum")
def einsum(b: Builder, *operands: Value, equation: str) -> Value:
    given, arrow, wanted = equation.replace(" ", "").partition("->")
    if given.count(",") + 1 != len(operands):
        raise Unsupported(f"'{equation}' does not suit {len(operands)} operands")
    pairs = zip(operands, given.split(","), strict=True)
    terms = [take_diagonals(x, spell_axes(term, x.rank)) for x, term in pairs]
    if not arrow:
        wanted = "..." + "".join(sorted(c for c in given if c.isalpha() and given.count(c) == 1))
    dots = {label for _, labels in terms for label in labels if isinstance(label, int)}
    result = spell_axes(wanted, len(wanted.replace("...", "")) + len(dots) * ("..." in wanted))
    while len(terms) > 1:
        kept = set(result).union(*(labels for _, labels in terms[2:]))
        terms[:2] = [contract(b, terms[:2], kept)]
    x, labels = terms[0]
    x = x.reduce("Sum", [i for i, label in enumerate(labels) if label not in result])
    labels = [label for label in labels if label in result]
    return x.transpose(map(labels.index, result))


def find_moments(x: Value, axes: Sequence[int]) -> tuple[Value, Value, Value]:
    """The differences from the mean, the mean and the variance."""
    mean = x.reduce("Mean", axes, keep=True)
    centered = x - mean
    return centered, mean, (centered * centered).reduce("Mean", axes, keep=True)


@rule("LayerNormalization")
def layer_norm(
    b: Builder,
    x: Value,
    scale: Value,
    bias: Value | None = None,
    axis: int = -1,
    epsilon: float = 1e-5,
    stash_type: int = 1,
) -> tuple[Value, ...]:
    centered, mean, variance = find_moments(x.widen(), range(axis % x.rank, x.rank))
    deviation = (variance + epsilon).op("Sqrt")
    y = (centered / deviation).cast(x.dtype) * scale
    statistics = (z.op("Cast", to=stash_type) for z in (mean, deviation.op("Reciprocal")))
    return y + bias if bias else y, *statistics


@rule("InstanceNormalization")
def instance_norm(b: Builder, x: Value, scale: Value, bias: Value, epsilon: float = 1e-5) -> Value:
    centered, _, variance = find_moments(x.widen(), range(2, x.rank))
    y = (centered / (variance + epsilon).op("Sqrt")).cast(x.dtype)
    return y * scale.along(1, x.rank) + bias.along(1, x.rank)


@rule("MeanVarianceNormalization")
def standardize(
    b: Builder, x: Value, axes: Sequence[int] = (0, 2, 3), epsilon: float = 1e-9
) -> Value:
    centered, _, variance = find_moments(x.widen(), axes)
    return (centered / (variance.op("Sqrt") + epsilon)).cast(x.dtype)


@rule("BatchNormalization")
def batch_norm(
    b: Builder,
    x: Value,
    *vectors: Value,
    epsilon: float = 1e-5,
    momentum: float = 0.9,
    training_mode: int = 0,
) -> tuple[Value, ...]:
    wide = x.widen()
    scale, bias, mean, variance = (y.cast(wide.dtype).along(1, x.rank) for y in vectors)
    running = []
    if training_mode:
        _, mean, variance = find_moments(wide, [0, *range(2, x.rank)])
        for old, new in zip(vectors[2:], (mean, variance), strict=True):
            running.append(old * momentum + new.reshape([-1]).cast(old.dtype) * (1 - momentum))
    y = (wide - mean) * (scale / (variance + epsilon).op("Sqrt")) + bias
    return y.cast(x.dtype), *running


@rule("LpNormalization")
def normalize(b: Builder, x: Value, axis: int = -1, p: int = 2) -> Value:
    norm = x.reduce(f"L{p}", [axis], keep=True)
    return norm.op("Equal", 0).where(0, x / norm)


@rule("LRN")
def local_norm(
    b: Builder, x: Value, size: int, alpha: float = 1e-4, beta: float = 0.75, bias: float = 1
) -> Value:
    squares = (x * x).op("Pad", [(size - 1) // 2, size // 2], None, [1])
    total = b.op("Sum", *(squares.narrow(1, i, i + x.extent(1)) for i in range(size)))
    return x / (total * (alpha / size) + bias).op("Pow", beta)
