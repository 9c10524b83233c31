import torch

TOLERANCES = {torch.float32: 1e-4, torch.float16: 2e-3, torch.bfloat16: 2e-2}
FP8 = torch.float8_e4m3fn
# By name: a generator of calls, of a `Draw`.
CASES = {}


def case(function):
    CASES[function.__name__] = function
    return function


class Draw:
    """Operands for a batch of `n`, whose main one is of `dtype`."""

    def __init__(self, n, dtype):
        self.n, self.dtype = n, dtype
        self.generator = torch.Generator().manual_seed(n)

    def floats(self, *shape, dtype=None):
        return (2 * torch.randn(shape, generator=self.generator)).to(dtype or self.dtype)

    def f32(self, *shape):
        return self.floats(*shape, dtype=torch.float32)

    def integers(self, end, *shape, begin=0, dtype=torch.int32):
        return torch.randint(begin, end, shape, generator=self.generator).to(dtype)

    def distinct(self, end, count, dtype=torch.int32):
        return torch.randperm(end, generator=self.generator)[:count].to(dtype)

    def apart(self, *shape):
        """No two in a row are so close that rounding could change their order."""
        order = torch.rand(shape, generator=self.generator).argsort(-1)
        return (order / 16 - 2).to(self.dtype)


def assert_same(got, expected):
    if expected is None:
        assert got is None
    elif got.dtype.itemsize == 1 and got.dtype != torch.bool:
        # A quantized value may be one code off.
        assert (got.dtype, got.shape) == (expected.dtype, expected.shape)
        assert ((count_codes(got) - count_codes(expected)).abs() <= 1).all()
    else:
        tolerance = TOLERANCES.get(got.dtype, 0)
        torch.testing.assert_close(got, expected, rtol=tolerance, atol=tolerance)


def count_codes(q):
    bits = q.view(torch.int8).int()
    return torch.where(bits < 0, -(bits + 128), bits) if q.dtype == FP8 else bits


class Call:
    def __init__(self, *args, **kwargs):
        self.args, self.kwargs, self.results, self.written = args, kwargs, [], {}

    def gives(self, *results):
        self.results = results
        return self

    def writes(self, operand, value):
        self.written[id(operand)] = value.to(operand.dtype).reshape(operand.shape).clone()
        return self

    def check(self, kernel):
        tensors = [x for x in (*self.args, *self.kwargs.values()) if torch.is_tensor(x)]
        before = [x.clone() for x in tensors]
        got = kernel(*self.args, **self.kwargs)
        if "out" in self.kwargs:
            assert got is self.kwargs["out"]
        else:
            got = got if isinstance(got, tuple) else [] if got is None else [got]
            for y, expected in zip(got, self.results, strict=True):
                assert_same(y, expected)
        for x, old in zip(tensors, before, strict=True):
            if id(x) in self.written:
                assert_same(x, self.written[id(x)])
            else:
                assert torch.equal(x.double().nan_to_num(), old.double().nan_to_num())
