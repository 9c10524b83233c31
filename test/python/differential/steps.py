"""Each step adds an op or a few to a program, starting from the value `x`."""

import math
from dataclasses import replace

from .builder import EPSILON, MAX_PRODUCTS, Dynamic, Value, is_unit, like, mix, put, require

STEPS = []


def step(weight):
    return lambda function: STEPS.extend([function] * weight) or function


def multiply(x, y):
    """An infinity times what is nearly 0 may be anything."""
    require((x.is_finite or not y.error) and (y.is_finite or not x.error))
    return x.bound * y.bound, x.error * (y.bound + y.error) + y.error * x.bound


def count_roundings(x, count):
    """Of a sum, in units of `x`'s type. Equal terms round alike, and so their errors add up."""
    if not x.is_float:
        return 0
    return 4 + count / 4 * min(EPSILON["f32"] / EPSILON[x.element], 1)


def sum_products(x, y, count, shape):
    require(count * math.prod(shape) <= MAX_PRODUCTS)
    bound, error = multiply(x, y)
    return mix(x, y).rounded(bound * count, error * count, count_roundings(x, count)).to(shape)


def add_up(x, count):
    return x.rounded(x.bound * count, x.error * count, count_roundings(x, count))


@step(2)
def unary(b, x):
    kinds = ["not"] if x.element == "i1" else ["neg", "abs", "relu"]
    if x.element != "i1" and not x.error:
        kinds += ["sign", *(["floor", "round"] if x.is_float else ["not", "popcount", "clz"])]
    kind = b.draw.of(*kinds)
    b.same(f"unary {kind}", x, result=replace(x, bound=max(x.bound, x.is_float)))


@step(2)
def smooth(b, x):
    require(x.is_float)
    kind = b.draw.of("tanh", "sigmoid", "erf", "exp", "silu", "gelu", "softplus", "sqrt", "log")
    if kind == "exp":
        x = b.tame(x)
        y = x.approximate(math.exp(x.bound), 2 * math.exp(x.bound) * x.error)
    elif kind in ("sqrt", "log"):
        require(not x.error)
        y = replace(x.approximate(math.sqrt(x.bound) + 1, 0), is_finite=False)
    else:
        y = x.approximate(1 if kind in ("tanh", "sigmoid", "erf") else x.bound + 1, 1.2 * x.error)
    b.same(f"unary {kind}", x, result=y)


def combine(b, x, y):
    """`y` broadcasts to `x`."""
    kinds = ["max", "min"]
    kinds += [] if x.element == "i1" else ["add", "add", "sub", "mul"]
    kinds += [] if x.is_float else ["and", "or", "xor"]
    kinds += [] if x.is_float or x.element == "i1" else ["div", "mod", "shl", "shr"]
    kind, z = b.draw.of(*kinds), mix(x, y)
    if kind in ("add", "sub"):
        z = z.rounded(x.bound + y.bound, x.error + y.error)
    elif kind == "mul":
        z = z.rounded(*multiply(x, y))
    return b.emit(f"binary {kind}", [y, x] if b.draw.one_in(2) else [x, y], "", z)


@step(6)
def binary(b, x):
    combine(b, x, b.partner(x))


def compare(b, x, y):
    require(not x.error and not y.error)
    kind = b.draw.of("lt", "le", "eq", "ne", "gt", "ge")
    return b.emit(f"compare {kind}", [x, y], "", Value("", x.shape, "i1"))


@step(2)
def where(b, x):
    mask = b.partner(x, "i1") if b.draw.one_in(2) else compare(b, x, b.partner(x))
    y = b.partner(x)
    b.emit("where", [mask, *((x, y) if b.draw.one_in(2) else (y, x))], "", mix(x, y))


@step(2)
def cast(b, x):
    y = replace(x, element=b.element())
    if not y.is_float:
        require(not x.error)
        y = Value("", x.shape, y.element)
    elif x.is_float:
        y = y.rounded(x.bound, x.error + (EPSILON[x.element] * x.bound if x.error else 0))
    else:
        if x.element != "i1":
            divisor = b.source((), x.element, span=(3, 5), may_be_special=False)
            x = b.emit("binary mod", [x, divisor], "", x)
        y = replace(y, bound=4)
    b.emit("cast", [x], "", y)


@step(1)
def iota(b, x):
    axis = b.axis(x)
    require(x.element != "i1" and x.shape[axis] <= 256)
    y = Value("", x.shape, x.element, x.shape[axis] if x.is_float else 0)
    combine(b, x, b.emit("iota", [], f"{b.indices(*x.shape)} axis = {axis}", y, y.type))


@step(4)
def transpose(b, x):
    b.transpose(x, b.draw.permutation(x.rank))


@step(4)
def reshape(b, x):
    if b.draw.one_in(4):
        shape = [n for n in x.shape if not is_unit(n)]
        shape.insert(b.draw.below(len(shape) + 1), 1)
        return b.reshape(x, shape)
    axis = b.axis(x)
    n = x.shape[axis]
    if axis > 0 and b.draw.one_in(2):
        m = x.shape[axis - 1]
        return b.reshape(x, (*x.shape[: axis - 1], like(m * n, m, n), *x.shape[axis + 1 :]))
    factor = b.draw.of(*(f for f in (2, 3, 4, 8, 1) if n % f == 0))
    b.reshape(x, put(x.shape, axis, *(factor, like(n // factor, n))[:: b.draw.of(1, -1)]))


@step(2)
def expand(b, x):
    if b.draw.one_in(2):
        axis = b.draw.below(x.rank + 1)
        x = b.reshape(x, (*x.shape[:axis], 1, *x.shape[axis:]))
    shape = (*b.shape(b.draw.of(0, 1)), *(b.extent() if is_unit(n) else n for n in x.shape))
    b.emit("expand", [x], f"to {b.indices(*shape)}", x.to(shape))


@step(4)
def slice_(b, x):
    axis, stride = b.axis(x), b.draw.of(1, 1, 1, 2, -1, 3, -2)
    n = x.shape[axis]
    most = -(-n // abs(stride))
    length = most - b.draw.below(most + b.has_empty) if most else 0
    span = (length - 1) * abs(stride) + 1 if length else 0
    start = b.offset(n - span)
    start = like(start + max(span - 1, 0), start) if stride < 0 else start
    length = Dynamic(length) if b.has_dynamic and b.draw.one_in(3) else int(length)
    window, y = (
        f"axis = {axis} window = {b.indices(start, length)}",
        x.to(put(x.shape, axis, length)),
    )
    if stride == 1:
        return b.emit("narrow", [x], window, y)
    b.emit("slice", [x], f"{window} step = {stride}", y)


@step(3)
def concat(b, x):
    axis, pieces = b.axis(x), [x]
    for _ in range(b.draw.of(1, 2)):
        shape = put(x.shape, axis, b.extent()) if b.draw.one_in(2) else x.shape
        pieces.insert(b.draw.below(len(pieces) + 1), b.obtain(shape, x.element))
    extents = [piece.shape[axis] for piece in pieces]
    y = mix(*pieces).to(put(x.shape, axis, like(sum(extents), *extents)))
    b.emit("concat", pieces, f"axis = {axis}", y)


@step(2)
def rearrange(b, x):
    kind = b.draw.of("reverse", "roll", "tile", "trilu")
    if kind == "reverse":
        b.same(kind, x, f"axes = {b.axes(x)}")
    elif kind == "roll":
        b.emit(kind, [x], f"shifts = [{b.draw.of(1, -1, 3, -70)}] dims = [{b.axis(x)}]", x)
    elif kind == "tile":
        reps = [b.draw.of(1, 1, 2, 3) for _ in x.shape]
        shape = [like(n * r, n) for n, r in zip(x.shape, reps, strict=True)]
        b.emit(kind, [x], f"reps = {reps}", x.to(shape))
    else:
        require(x.rank >= 2)
        b.emit(kind, [x], f"{b.draw.of('', 'upper')} diagonal = {b.draw.of(0, 1, -2)}", x)


@step(2)
def pad(b, x):
    mode = b.draw.of("constant", "constant", "reflect", "replicate", "circular")
    limits = [9 if mode == "constant" else max(n - 1, 0) for n in x.shape]
    low, high = ([min(b.draw.of(0, 0, 1, 2, 9), limit) for limit in limits] for _ in range(2))
    shape = [like(n + i + j, n) for n, i, j in zip(x.shape, low, high, strict=True)]
    b.emit(f"pad {mode}", [x], f"low = {low} high = {high}", x.to(shape))


def positions(b, shape, extent):
    """Some lie outside the axis."""
    element = b.draw.of("i32", "i64", "ui8", "i8", "ui64")
    if any(x.element == element for x in b.visible) and b.draw.one_in(3):
        return b.obtain(shape, element)
    return b.source(shape, element, span=(-1, min(extent, 127)))


@step(3)
def gather(b, x):
    axis = b.axis(x)
    require(x.shape[axis])
    at = positions(b, b.shape(b.draw.of(1, 0, 2)), x.shape[axis])
    b.emit("gather", [x, at], f"axis = {axis}", x.to(put(x.shape, axis, *at.shape)))


@step(2)
def scatter(b, x):
    axis, size = b.axis(x), b.extent()
    count, shape = x.shape[axis], put(x.shape, axis, size)
    require(math.prod(shape) * count <= MAX_PRODUCTS)
    at = positions(b, [count], size)
    kind = b.draw.of("set", "max", "min", *(() if x.element == "i1" else ("add", "add", "new")))
    # Each addition may round.
    y = x.rounded(x.bound * count, x.error * count, count) if kind in ("add", "new") else x
    if kind == "new":
        return b.emit(
            "scatter_add", [x, at], f"axis = {axis} size = {b.indices(size)}", y.to(shape)
        )
    into = b.obtain(shape, x.element)
    z = mix(into, y)
    z = z.rounded(into.bound + y.bound, into.error + y.error, count + 1) if kind == "add" else z
    b.emit("scatter", [into, at, x], f"kind = {kind} axis = {axis}", z)


@step(2)
def update(b, x):
    sizes = [n if b.draw.one_in(2) else min(b.draw.of(1, 2, 5), int(n)) for n in x.shape]
    block = b.obtain(sizes, x.element, x)
    at = b.indices(*(b.offset(n - m) for n, m in zip(x.shape, sizes, strict=True)))
    return b.emit("update_slice", [x, block], f"at {at}", mix(x, block), f"{x.type}, {block.type}")


@step(1)
def sort(b, x):
    axis = b.axis(x)
    # A target without it compares all pairs.
    require((x.is_finite or not x.error) and math.prod(x.shape) * x.shape[axis] <= MAX_PRODUCTS)
    b.emit("sort", [x], f"axis = {axis}", x)


def reduce_axes(b, x, axes, keeps):
    kinds = ["max", "min"] + ([] if x.element == "i1" else ["sum", "sum"])
    kind = b.draw.of(*kinds, *(["mean"] if x.is_float else [] if x.element == "i1" else ["prod"]))
    count = math.prod(x.shape[a] for a in axes)
    y = add_up(x, count) if kind == "sum" else x
    if kind == "mean":
        require(x.bound * count <= 30_000)
        y = x.approximate(x.bound, x.error)
    shape = [1 if a in axes else n for a, n in enumerate(x.shape) if keeps or a not in axes]
    y = replace(y.to(shape), is_finite=y.is_finite and (count > 0 or not y.is_float))
    return b.emit(f"reduce {kind}", [x], f"axes = {axes} {'keep_dim' if keeps else ''}", y)


@step(5)
def reduce(b, x):
    keeps = b.draw.one_in(2)
    y = reduce_axes(b, x, b.axes(x), keeps)
    if keeps and b.draw.one_in(2):
        combine(b, x, y)


@step(1)
def cumulative(b, x):
    require(x.element != "i1")
    axis, kind = b.axis(x), b.draw.of("cumsum", "cummax", "cumsum_backward")
    n = x.shape[axis]
    y = replace(x, is_finite=not x.is_float)
    y = y if kind == "cummax" else x.rounded(x.bound * n, x.error * n, n)
    b.same(kind, x, f"axis = {axis} {b.draw.of('', 'exclusive')}", y)


@step(4)
def matmul(b, x):
    require(x.rank >= 2 and x.element != "i1")
    x, n, batch = b.tame(x), b.extent(), x.shape[:-2]
    batch = [1 if b.draw.one_in(4) else m for m in batch[b.draw.below(len(batch) + 1) :]]
    if b.draw.one_in(3):
        depth, shape = x.shape[-2], put(x.shape, x.rank - 2, n)
        operands = [b.tame(b.obtain((*batch, n, depth), x.element)), x]
    else:
        depth, shape = x.shape[-1], put(x.shape, x.rank - 1, n)
        operands = [x, b.tame(b.obtain((*batch, depth, n), x.element))]
    b.emit("matmul", operands, "", sum_products(*operands, depth, shape))


@step(2)
def dot_general(b, x):
    require(x.element != "i1")
    x, axes = b.tame(x), b.draw.permutation(x.rank)
    paired = axes[: b.draw.below(x.rank + 1)]
    split = b.draw.below(len(paired) + 1)
    extents = [x.shape[a] for a in paired] + list(b.shape(b.draw.of(1, 0, 2)))
    order = b.draw.permutation(len(extents))
    y = b.tame(b.obtain([extents[i] for i in order], x.element))
    theirs = [order.index(i) for i in range(len(paired))]
    shape = extents[:split] + [n for a, n in enumerate(x.shape) if a not in paired]
    shape += [n for a, n in enumerate(y.shape) if a not in theirs]
    roles = f"batch = {paired[:split]} x {theirs[:split]}"
    roles += f" contracting = {paired[split:]} x {theirs[split:]}"
    depth = math.prod(extents[split : len(paired)])
    b.emit("dot_general", [x, y], roles, sum_products(x, y, depth, shape))


def as_rank_4(b, x):
    require(x.element != "i1")
    if x.rank != 4 and b.draw.one_in(2):
        x = b.source((b.draw.of(1, 2), b.draw.of(3, 8, 16, 20, 48), *b.shape(2)), x.element)
    require(2 <= x.rank <= 4)
    return b.tame(x if x.rank == 4 else b.reshape(x, (1,) * (4 - x.rank) + x.shape))


def slide(extents, window, stride, padding=(0,) * 5, dilation=(1,) * 5):
    fits = zip(extents, window, stride, padding, dilation, strict=False)
    return [like(max((n + 2 * p - (k - 1) * d - 1) // s + 1, 0), n) for n, k, s, p, d in fits]


@step(2)
def convolution(b, x):
    x = as_rank_4(b, x)
    kernel, stride, padding, dilation = (
        [b.draw.of(*options) for _ in range(2)]
        for options in ((1, 3, 3, 2), (1, 1, 2), (0, 1), (1, 1, 1, 2))
    )
    channels = x.shape[1]
    require(channels and not isinstance(channels, Dynamic))
    groups = b.draw.of(1, 1, channels, 2 - channels % 2)
    outputs = groups * b.draw.of(*((1, 2) if groups > 2 else (1, 3, 8, 17, 48)))
    size = slide(x.shape[2:], kernel, stride, padding, dilation)
    require(all(size))
    # Whether the padding is multiplied by an infinite weight is left open.
    w = b.source((outputs, channels // groups, *kernel), x.element, may_be_special=False)
    y = sum_products(x, w, math.prod(w.shape[1:]), (x.shape[0], outputs, *size))
    if channels >= 48 and y.is_float:  # Winograd's method is not exact.
        y = y.approximate(y.bound, y.error, 16)
    geometry = f"stride = {stride} padding = {padding} dilation = {dilation} groups = {groups}"
    b.emit("conv", [x, w], geometry, y)


@step(1)
def pool(b, x):
    x, kind = as_rank_4(b, x), b.draw.of("max", "mean")
    kernel, stride = ([b.draw.of(2, 1, 3) for _ in range(2)] for _ in range(2))
    padding = [b.draw.below(k // 2 + 1) for k in kernel]
    size = slide(x.shape[2:], kernel, stride, padding)
    require(all(size) and all(x.shape[2:]) and (x.is_float or kind == "max"))
    y = (x if kind == "max" else x.approximate(x.bound, x.error)).to((*x.shape[:2], *size))
    b.emit("pool", [x], f"kind = {kind} kernel = {kernel} stride = {stride} padding = {padding}", y)


@step(1)
def reduce_window(b, x):
    require(x.rank)
    kind = b.draw.of("max", "min", *([] if x.element == "i1" else ["sum"]))
    window, stride, dilation = ([b.draw.of(1, 1, 2, 3) for _ in x.shape] for _ in range(3))
    count = math.prod(window)
    y = x.rounded(x.bound * count, x.error * count, count) if kind == "sum" else x
    geometry = f"kind = {kind} window = {window} stride = {stride} dilation = {dilation}"
    b.emit("reduce_window", [x], geometry, y.to(slide(x.shape, window, stride, dilation=dilation)))


@step(2)
def normalize(b, x):
    require(x.is_float and x.rank)
    x, kind = b.tame(x), b.draw.of("softmax", "layer_norm", "rms_norm")
    if kind == "softmax":
        return b.same(kind, x, f"axis = {b.axis(x)}", x.approximate(1, 3 * x.error, 24))
    gain, bias = (b.source(x.shape[-1:], x.element, may_be_special=False) for _ in range(2))
    # With an epsilon of 1, nothing is divided by less than 1.
    y = x.approximate(2 * x.bound * gain.bound + bias.bound, 4 * x.error * x.bound * gain.bound)
    b.emit(kind, [x, gain, bias], "eps = 1.0", y, f"{x.type}, {gain.type}, {bias.type}")


@step(1)
def attention(b, x):
    require(x.is_float and x.is_finite and not x.error)
    q, keys = as_rank_4(b, x), b.extent()
    batch, heads, queries, depth = q.shape
    require(q.is_finite and heads and math.prod(q.shape[:3]) * keys <= 40_000)
    shared = (batch, heads if isinstance(heads, Dynamic) else b.draw.of(heads, 1), keys)
    k, v = (b.source((*shared, n), q.element, may_be_special=False) for n in (depth, b.extent()))
    kind = b.draw.of("none", "causal", "sliding_window window = 3", "boolean", "bias")
    operands, scores = [q, k, v], Value("", (batch, heads, queries, keys), q.element)
    if kind == "boolean":
        operands.append(b.partner(scores, "i1"))
    elif kind == "bias":
        operands.append(b.source(scores.shape[2:], q.element, may_be_special=False))
    y = v.approximate(v.bound, 0, 16 if q.element in ("f16", "bf16") else 2000)
    attributes = f"layout = bhsd mask_kind = {kind} scale = 0.125"
    b.emit("attention", operands, attributes, y.to((batch, heads, queries, v.shape[3])))
