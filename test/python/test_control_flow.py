"""if, while and scan against Python's own, and the gradients of scan against JAX."""

import jax
import jax.numpy as jnp
import numpy as np
import pytest

from harness import BF16, assert_close, random, run, tool
from oracle import RUNS, check_text, gradients, make_program

NATIVE = RUNS[:3]
I32 = "tensor<i32>"
COUNT_DOWN = f"""%one = rlx.constant dense<1> : {I32}
  %left = rlx.binary sub %n, %one : {I32}, {I32} -> {I32}"""


def loop(carries, body, cap=""):
    """A while of `%0` trips, whose other carries are the next inputs under the names `carries`."""
    positions = range(1 + len(carries))
    arguments = ", ".join(f"%{name}: {{{i}}}" for i, name in enumerate(["n", *carries]))
    types = ", ".join(f"{{{i}}}" for i in positions)
    return f"""rlx.while {", ".join(f"%{i}" for i in positions)} {cap} : {types} -> {{r}} cond {{{{
    ^bb0({arguments}):
      %zero = rlx.constant dense<0> : {I32}
      %more = rlx.compare gt %n, %zero : {I32}, {I32} -> tensor<i1>
      rlx.yield %more : tensor<i1>
    }}}} body {{{{
    ^bb0({arguments}):
      {COUNT_DOWN}
      {body} : {types}
    }}}}"""


@pytest.mark.parametrize("taken", [True, False])
def test_if(taken):
    x = random((3, 19))
    op = """rlx.if %0 -> {r} {{
      %log = rlx.unary log %1 : {1}
      rlx.yield %log, %1 : {1}, {1}
    }} else {{
      %neg = rlx.unary neg %1 : {1}
      rlx.yield %1, %neg : {1}, {1}
    }}"""
    with np.errstate(invalid="ignore"):
        check_text(op, [np.array(taken), x], [np.log(x), x] if taken else [x, -x])


@pytest.mark.parametrize("taken", [True, False])
def test_branches_may_give_different_extents(taken):
    x, y = random(3), random(5)
    op = "rlx.if %0 -> {r} {{ rlx.yield %1 : {1} }} else {{ rlx.yield %2 : {2} }}"
    runs = [r for r in NATIVE if r[1]]
    check_text(op, [np.array(taken), x, y], x if taken else y, runs=runs)


@pytest.mark.parametrize(("trips", "cap"), [(0, 4), (3, 4), (9, 4), (2, 0), (7, None)])
def test_while_with_a_matmul(trips, cap):
    x, w = random((5, 19)), random((19, 19)) / 4
    body = """%y = rlx.matmul %x, %2 : {1}, {2} -> {1}
      %z = rlx.unary tanh %y : {1}
      rlx.yield %left, %z"""
    op = loop(["x"], body, "" if cap is None else f"max_iterations = {cap}")
    done, expected = trips if cap is None else min(trips, cap), x
    for _ in range(done):
        expected = np.tanh(expected @ w)
    inputs, expected = [np.int32(trips), x, w], [np.int32(trips - done), expected]
    check_text(op, inputs, expected, runs=NATIVE if cap is None else RUNS)

    text = make_program(op, inputs, expected, dynamic=False)
    for bound in ({"arg2": w}, {f"arg{i}": value for i, value in enumerate(inputs)}):
        assert_close(run(text, inputs[: 3 - len(bound)], 2, weights=bound)[1], expected[1])


def shuffle(a, b, c):
    return b, c, a


def fibonacci(a, b, c):
    return b, a + b, a + b


def update(a, b, c):
    return np.vstack([b[1:2], a[1:]]), a, c


def choose(a, b, c):
    return (b, a, -c) if a[0, 0] > b[0, 0] else (a, c, b)


BODIES = {
    shuffle: "rlx.yield %left, %b, %c, %a",
    fibonacci: """%sum = rlx.binary add %a, %b : {1}, {1} -> {1}
      rlx.yield %left, %b, %sum, %sum""",
    update: """%row = rlx.narrow %b axis = 0 window = [1, 1] : {1} -> ROW
      %new = rlx.update_slice %a, %row at [0, 0] : {1}, ROW
      rlx.yield %left, %new, %a, %c""",
    choose: """%d = rlx.binary sub %a, %b : {1}, {1} -> {1}
      %row = rlx.narrow %d axis = 0 window = [0, 1] : {1} -> ROW
      %corner = rlx.narrow %row axis = 1 window = [0, 1] : ROW -> tensor<1x1xf32>
      %scalar = rlx.reshape %corner to [] : tensor<1x1xf32> -> tensor<f32>
      %nought = rlx.constant dense<0.0> : tensor<f32>
      %p = rlx.compare gt %scalar, %nought : tensor<f32>, tensor<f32> -> tensor<i1>
      %next:3 = rlx.if %p -> {1}, {1}, {1} {{
        %neg = rlx.unary neg %c : {1}
        rlx.yield %b, %a, %neg : {1}, {1}, {1}
      }} else {{
        rlx.yield %a, %c, %b : {1}, {1}, {1}
      }}
      rlx.yield %left, %next#0, %next#1, %next#2""",
}


@pytest.mark.parametrize("trips", [4, 5])
@pytest.mark.parametrize("step", BODIES, ids=lambda step: step.__name__)
def test_carries_that_trade_buffers(step, trips):
    inputs = expected = [random((3, 19), seed=seed) for seed in range(3)]
    for _ in range(trips):
        expected = step(*expected)
    for flags, dynamic in RUNS:
        body = BODIES[step].replace("ROW", f"tensor<1x{'?' if dynamic else 19}xf32>")
        op = loop("abc", body, "max_iterations = 6")
        check_text(
            op, [np.int32(trips), *inputs], [np.int32(0), *expected], runs=[(flags, dynamic)]
        )


@pytest.mark.parametrize("target", ["cpu", "interpreter"])
def test_a_carry_may_not_grow(target):
    body = "%twice = rlx.concat %x, %x axis = 0 : {1}, {1} -> {1}\n rlx.yield %left, %twice"
    inputs = [np.int32(2), random(3)]
    text = make_program(loop(["x"], body), inputs, inputs, dynamic=True)
    done = tool("rlx-run", "-", f"--target={target}", "--input=2", "--input=3xf32", input=text)
    assert done.returncode == 1
    assert "changes an extent of a carry from 3 to 6" in done.stderr


@pytest.mark.parametrize("length", [0, 1, 6])
def test_nested_scans(length):
    h, w, xs = random(19), random(19, seed=1) / 2, random((length, 3, 19))
    op = f"""rlx.scan inits(%0, %0 : {{0}}, {{0}}) bcast(%1 : {{1}}) xs(%2 : {{2}})
        length = [{length}] save_trajectory = [false, true] -> {{r}} {{{{
    ^bb0(%h: {{0}}, %before: {{0}}, %w: {{1}}, %rows: ROWS):
      %inner = rlx.scan inits(%h : {{0}}) xs(%rows : ROWS) length = [3] -> {{0}} {{{{
      ^bb0(%c: {{0}}, %x: {{0}}):
        %p = rlx.binary mul %c, %w : {{0}}, {{1}} -> {{0}}
        %s = rlx.binary add %p, %x : {{0}}, {{0}} -> {{0}}
        rlx.yield %s : {{0}}
      }}}}
      rlx.yield %inner, %h : {{0}}, {{0}}
    }}}}"""
    states = [h]
    for rows in xs:
        states.append(((states[-1] * w + rows[0]) * w + rows[1]) * w + rows[2])
    expected = [states[-1], states[max(length - 1, 0)], np.array(states)[:-1]]
    for flags, dynamic in RUNS:
        text = op.replace("ROWS", "tensor<?x?xf32>" if dynamic else "tensor<3x19xf32>")
        check_text(text, [h, w, xs], expected, runs=[(flags, dynamic)])


@pytest.mark.parametrize("length", [0, 5])
@pytest.mark.parametrize("of_trajectory", [False, True])
def test_scan_backward(of_trajectory, length):
    init, w = random(19), random(19, seed=1)
    xs = [random((length, 19), seed=seed) for seed in (2, 3)]

    def forward(init, x, y):
        def step(c, at):
            return (jnp.sin(c * w + at[0]) * at[1],) * 2

        return jax.lax.scan(step, init, (x, y))

    trajectory = np.asarray(forward(init, *xs)[1])
    dy = random(trajectory.shape if of_trajectory else 19, seed=4)
    expected = gradients(lambda *inputs: forward(*inputs)[of_trajectory], [init, *xs], dy)
    binary = "{0}, {0} -> {0}"
    region = f"""{{{{ ^bb0(%c: {{0}}, %w: {{0}}, %x: {{0}}, %y: {{0}}, %g: {{0}}):
      %p = rlx.binary mul %c, %w : {binary}
      %z = rlx.binary add %p, %x : {binary}
      %sin = rlx.unary sin %z : {{0}}
      %dy = rlx.binary mul %g, %sin : {binary}
      %gy = rlx.binary mul %g, %y : {binary}
      %dx = rlx.activation_backward %z, %gy kind = sin : {binary}
      %dc = rlx.binary mul %dx, %w : {binary}
      rlx.yield %dc, %dx, %dy : {{0}}, {{0}}, {{0}} }}}}"""
    for wanted, gradient in enumerate(expected):
        name, index = (
            ("scan_backward_xs", f"xs_idx = {wanted - 1}") if wanted else ("scan_backward", "")
        )
        op = f"rlx.{name} %0, %1, %2 bcast(%3 : {{3}}) xs(%4, %5 : {{4}}, {{5}}) {index}"
        op += f" : {{0}}, {{1}}, {{2}} -> {{r}} {region}"
        check_text(op, [init, trajectory, dy, w, *xs], gradient)


@pytest.mark.parametrize("floor", [0.25, 0.75])
def test_a_bf16_carry_that_lives_in_a_register(floor):
    text = """!s = tensor<bf16>
    !m = tensor<2x2xbf16>
    func.func @main(%x: !s, %floor: !s, %m: !m, %steps: !m) -> (!m, !m, !s) {
      %y:3 = rlx.scan inits(%m, %m, %x : !m, !m, !s) xs(%steps : !m) length = [2]
          save_trajectory = [false, false, false] -> !m, !m, !s {
      ^bb0(%p: !m, %q: !m, %old: !s, %step: tensor<2xbf16>):
        %below = rlx.compare lt %old, %floor : !s, !s -> tensor<i1>
        %new = rlx.if %below -> !s {
          rlx.yield %old : !s
        } else {
          %higher = rlx.binary max %old, %floor : !s, !s -> !s
          rlx.yield %higher : !s
        }
        rlx.yield %q, %q, %new : !m, !m, !s
      }
      return %y#0, %y#1, %y#2 : !m, !m, !s
    }"""
    x, matrix = np.array(0.5, BF16), random((2, 2)).astype(BF16)
    results = run(text, [x, np.array(floor, BF16), matrix, matrix], 3)
    for got, want in zip(results, [matrix, matrix, x], strict=True):
        assert_close(got, want, 0)
