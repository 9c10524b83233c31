"""Typed values, and a function's text.

A back end may reorder a sum and has its own `exp`, and a comparison would turn that into any
difference at all. So each value carries a bound on how far two right answers may be apart. Floats
start as small whole numbers, for which that is 0, and only such values decide anything.
"""

import math
from dataclasses import dataclass, replace

import ml_dtypes
import numpy as np

EPSILON = {"f32": 2.0**-23, "bf16": 2.0**-7, "f16": 2.0**-10, "f64": 2.0**-52}
DTYPES = {"f32": "f4", "bf16": ml_dtypes.bfloat16, "f16": "f2", "f64": "f8", "i1": bool}
DTYPES |= {f"{k}{8 * n}": f"{k[0]}{n}" for k in ("i", "ui") for n in (1, 2, 4, 8)}
EXTENTS = (2, 1, 3, 4, 5, 7, 8, 9, 16, 17, 31, 33, 64, 67, 130)
# With these, kernels are split among threads, and sums into blocks.
LARGE_EXTENTS = (*EXTENTS, 48, 96, 257, 384, 520, 1031, 4099)
MAX_RANK, MAX_BOUND, MAX_PRODUCTS = 5, 30_000, 10_000_000


class Unsuitable(Exception):
    """The step does not suit its operands. What it has emitted so far is valid, and stays."""


def require(holds):
    if not holds:
        raise Unsuitable


class Dynamic(int):
    """An extent that the types leave open."""


def like(value, *sources):
    """An extent that is computed from others is dynamic if one of those is."""
    return Dynamic(value) if any(isinstance(n, Dynamic) for n in sources) else int(value)


def is_unit(extent):
    return extent == 1 and not isinstance(extent, Dynamic)


def spell(shape):
    """Tells extents apart by their values and by their kinds."""
    return [(int(n), isinstance(n, Dynamic)) for n in shape]


def put(shape, axis, *extents):
    return (*shape[:axis], *extents, *shape[axis + 1 :])


@dataclass(frozen=True)
class Value:
    name: str
    shape: tuple
    element: str
    # Of a float's finite elements. Integers wrap, and so need none.
    bound: float = 0
    error: float = 0
    is_finite: bool = True

    @property
    def type(self):
        extents = "".join("?x" if isinstance(n, Dynamic) else f"{n}x" for n in self.shape)
        return f"tensor<{extents}{self.element}>"

    @property
    def rank(self):
        return len(self.shape)

    @property
    def is_float(self):
        return self.element in EPSILON

    def to(self, shape):
        return replace(self, shape=tuple(shape))

    def rounded(self, bound, error, roundings=1):
        """After arithmetic, which is exact on whole numbers that the type holds."""
        if not self.is_float:
            return self
        if error or bound > 2 / EPSILON[self.element]:
            error += roundings * EPSILON[self.element] * bound
        return replace(self, bound=bound, error=error)

    def approximate(self, bound, error, roundings=8):
        return replace(self, bound=bound, error=error + roundings * EPSILON[self.element] * bound)


def mix(*values):
    """A value whose elements are some of each of these."""
    bound, error = max(x.bound for x in values), max(x.error for x in values)
    return replace(values[0], bound=bound, error=error, is_finite=all(x.is_finite for x in values))


@dataclass
class Argument:
    value: Value
    array: np.ndarray
    role: str


class Builder:
    def __init__(self, choices):
        self.draw = choices
        self.lines, self.arguments, self.count = [], [], 0
        # What the current block sees, and what any op has read.
        self.visible, self.used = [], set()
        self.has_specials, self.has_dynamic, self.has_empty = map(choices.one_in, (3, 3, 8))
        is_large = choices.one_in(6)
        self.extents, self.max_elements = (
            (LARGE_EXTENTS, 200_000) if is_large else (EXTENTS, 12_000)
        )

    def fresh(self, value):
        self.count += 1
        return replace(value, name=f"%v{self.count}")

    def emit(self, op, operands, attributes, result, types=None):
        """By default an op's types are those of its operands, and then that of its result."""
        require(result.rank <= MAX_RANK)
        require(math.prod(max(n, 1) for n in result.shape) <= self.max_elements)
        require(result.bound <= MAX_BOUND and result.error <= max(result.bound, 1) / 4)
        result, names = self.fresh(result), [x.name for x in operands]
        types = types or f"{', '.join(x.type for x in operands)} -> {result.type}"
        self.lines.append(f"{result.name} = rlx.{op} {', '.join(names)} {attributes} : {types}")
        self.used.update(names)
        self.visible.append(result)
        return result

    def extent(self, may_be_dynamic=True):
        n = 0 if self.has_empty and self.draw.one_in(5) else self.draw.of(*self.extents)
        return Dynamic(n) if may_be_dynamic and self.has_dynamic and self.draw.one_in(3) else n

    def shape(self, rank):
        shape = []
        for _ in range(rank):
            n, room = self.extent(), self.max_elements // 4 // math.prod(max(m, 1) for m in shape)
            shape.append(like(min(n, room), n))
        return tuple(shape)

    def element(self):
        return self.draw.of("f32", "f32", "f32", "f32", "i32", "bf16", "f16", *DTYPES)

    def fill(self, value, low, high, may_be_special):
        rng = np.random.default_rng(self.draw.below(1000))
        dtype = np.dtype(DTYPES[value.element])
        array = rng.integers(0 if dtype.kind in "ub" else low, high + 1, value.shape)
        array = np.array(array % 2 if dtype.kind == "b" else array, dtype)
        if not (may_be_special and self.has_specials and dtype.kind != "b" and self.draw.one_in(2)):
            return value, array
        specials = [np.nan, np.inf, -np.inf]
        if not value.is_float:
            specials = [np.iinfo(dtype).min, np.iinfo(dtype).max, np.iinfo(dtype).max // 3]
        for at in rng.integers(0, array.size, 2 + array.size // 150) if array.size else ():
            array.flat[at] = specials[rng.integers(3)]
        return replace(value, is_finite=not value.is_float), array

    def source(self, shape, element, *, span=None, may_be_special=True):
        """A new input, weight or constant of whole numbers, within `span` if that is given."""
        require(len(shape) <= MAX_RANK and math.prod(shape) <= self.max_elements)
        bound = self.draw.of(2, 1, 4)
        value = self.fresh(Value("", tuple(shape), element, bound if element in EPSILON else 0))
        value, array = self.fill(value, *(span or (-bound, bound)), may_be_special)
        role = self.draw.of("input", "input", "input", "weight", "donated", "constant", "splat")
        if role in ("constant", "splat") and "?" not in value.type and array.size:
            data = array.flat[:1] if role == "splat" else array
            literal = f'"0x{data.tobytes().hex()}"'
            if element == "i1":
                literal = str((data[0] if role == "splat" else data).tolist()).lower()
            self.lines.append(f"{value.name} = rlx.constant dense<{literal}> : {value.type}")
        else:
            self.arguments.append(Argument(value, array, role))
        self.visible.append(value)
        return value

    def find(self, suits):
        """A value that the block sees, more likely a recent one."""
        options = [x for x in reversed(self.visible) if suits(x)]
        require(options)
        return self.draw.of(*options) if self.draw.one_in(3) else options[0]

    def obtain(self, shape, element, other_than=None):
        """A value of this type: one that there is, or else a new one."""

        def suits(x):
            return (spell(x.shape), x.element) == (spell(shape), element) and x is not other_than

        if any(map(suits, self.visible)) and not self.draw.one_in(4):
            return self.find(suits)
        return self.source(shape, element)

    def partner(self, x, element=None):
        """A value that broadcasts to the shape of `x`."""
        shape = x.shape
        if self.draw.one_in(2):
            shape = [1 if self.draw.one_in(3) else n for n in shape[self.draw.below(x.rank + 1) :]]
        return self.obtain(shape, element or x.element, x)

    def index(self, n):
        """A size or an offset, as an op's list spells it."""
        if not isinstance(n, Dynamic):
            return str(n)
        name = self.fresh(Value("", (), "")).name
        places = [
            (x, a) for x in self.visible for a, m in enumerate(spell(x.shape)) if m == (n, True)
        ]
        if places and not self.draw.one_in(4):
            x, axis = self.draw.of(*places)
            self.lines.append(f"{name} = rlx.dim {x.name} axis = {axis} : {x.type}")
        else:
            scalar = self.fresh(Value("", (), "i32"))
            self.arguments.append(Argument(scalar, np.array(n, "i4"), "input"))
            self.lines.append(f"{name} = rlx.to_index {scalar.name} : {scalar.type}")
        return name

    def indices(self, *numbers):
        return f"[{', '.join(map(self.index, numbers))}]"

    def offset(self, last):
        """From 0 to `last`, and now and then known only at run time."""
        n = self.draw.below(last + 1)
        return Dynamic(n) if self.draw.one_in(4) else n

    def axis(self, x):
        require(x.rank)
        return x.rank - 1 - self.draw.below(x.rank)

    def axes(self, x):
        return sorted({self.axis(x) for _ in range(self.draw.of(1, 1, 2, 3))})

    def same(self, op, x, attributes="", result=None):
        """An op whose one operand has its result's type."""
        return self.emit(op, [x], attributes, result or x, x.type)

    def tame(self, x):
        """Brings a float that has grown back to where products and sums are exact."""
        if not x.is_float or x.bound <= 4:
            return x
        bounds = f"min(-4.0 : {x.element}) max(4.0 : {x.element})"
        return self.same("clamp", x, bounds, replace(x, bound=4))

    def transpose(self, x, order):
        return self.emit("transpose", [x], f"perm = {order}", x.to(x.shape[a] for a in order))

    def reshape(self, x, shape):
        return self.emit("reshape", [x], f"to {self.indices(*shape)}", x.to(shape))
