"""Recurrent layers, which are unrolled."""

from __future__ import annotations

import functools
from collections.abc import Callable, Sequence
from typing import Any

from rlx.onnx._builder import Builder, rule
from rlx.onnx._rules.control_flow import check_trips
from rlx.onnx._value import Unsupported, Value

Activation = Callable[[Value], Value]
# From the input's share of the gates and the state, to the next state.
Step = Callable[[Value, list[Value]], list[Value]]


def list_activations(names: Sequence[str], limit: float | None) -> list[Activation]:
    if others := {name.capitalize() for name in names} - {"Relu", "Sigmoid", "Softsign", "Tanh"}:
        raise Unsupported(f"the activation {min(others)} is not supported")

    def apply(name: str, x: Value) -> Value:
        return (x.clip(-limit, limit) if limit else x).op(name.capitalize())

    return [functools.partial(apply, name) for name in names]


def unroll(
    b: Builder,
    operands: Sequence[Value | None],
    states: Sequence[Value | None],
    make_step: Callable[[int, Value, Value | None], Step],
    direction: str = "forward",
    layout: int = 0,
    hidden_size: int = 0,
) -> tuple[Value, ...]:
    """`make_step` takes the direction's number, and its weights and its bias for the state."""
    x, w, r, bias, lengths = operands
    assert x and w and r
    x, states = x.move(0, layout), [y and y.move(0, layout) for y in states]
    check_trips(length := x.extent(0))
    zeros = x.like(0).op("Expand", b.concat([x.size(1), r.size(2)]))
    outputs, finals = [], []
    for side in range(w.extent(0)):
        given, own_bias = x @ w.take(side, 0).move(0, 1), None
        if bias:
            first, own_bias = b.apply("Split", [bias.take(side, 0)], {"num_outputs": 2}, 2)
            given = given + first
        step = make_step(side, r.take(side, 0).move(0, 1), own_bias)
        state, hidden = [y.take(side, 0) if y else zeros for y in states], [zeros] * length
        for time in range(length)[:: -1 if side or direction == "reverse" else 1]:
            after = step(given.take(time, 0), state)
            hidden[time] = after[0]
            if lengths:
                is_running = (lengths > time).unsqueeze(1)
                hidden[time] = is_running.where(after[0], 0)
                after = [is_running.where(new, old) for new, old in zip(after, state, strict=True)]
            state = after
        outputs.append(b.stack(hidden))
        finals.append(state)
    y = b.stack(outputs, 1)
    return y.move(2, 0) if layout else y, *(b.stack(xs, layout) for xs in zip(*finals, strict=True))


def split(x: Value, count: int) -> list[Value]:
    return x.builder.apply("Split", [x], {"axis": -1, "num_outputs": count}, count)


def project(h: Value, weights: Value, bias: Value | None) -> Value:
    return h @ weights + bias if bias else h @ weights


def fill(operands: Sequence[Value], count: int) -> list[Value | None]:
    return [*operands, *[None] * (count - len(operands))]


@rule("RNN")
def rnn(
    b: Builder,
    *operands: Value,
    activations: Sequence[str] = ["Tanh"] * 2,
    clip: float | None = None,
    **given: Any,
) -> tuple[Value, ...]:
    functions = list_activations(activations, clip)

    def make_step(side: int, weights: Value, bias: Value | None) -> Step:
        return lambda x, state: [functions[side](x + project(state[0], weights, bias))]

    return unroll(b, fill(operands, 6)[:5], fill(operands, 6)[5:], make_step, **check(given))


def check(attributes: dict[str, Any]) -> dict[str, Any]:
    for name in attributes.keys() - {"direction", "hidden_size", "layout"}:
        if attributes.pop(name):
            raise Unsupported(f"the attribute '{name}' is not supported")
    return attributes


@rule("GRU")
def gru(
    b: Builder,
    *operands: Value,
    activations: Sequence[str] = ["Sigmoid", "Tanh"] * 2,
    clip: float | None = None,
    linear_before_reset: int = 0,
    **given: Any,
) -> tuple[Value, ...]:
    functions = list_activations(activations, clip)

    def make_step(side: int, weights: Value, bias: Value | None) -> Step:
        f, g = functions[2 * side : 2 * side + 2]

        def step(x: Value, state: list[Value]) -> list[Value]:
            own, recurrent = split(x, 3), split(project(state[0], weights, bias), 3)
            update, reset = f(own[0] + recurrent[0]), f(own[1] + recurrent[1])
            if linear_before_reset:
                past = reset * recurrent[2]
            else:
                past = project(reset * state[0], split(weights, 3)[2], bias and split(bias, 3)[2])
            return [(1 - update) * g(own[2] + past) + update * state[0]]

        return step

    return unroll(b, fill(operands, 6)[:5], fill(operands, 6)[5:], make_step, **check(given))


@rule("LSTM")
def lstm(
    b: Builder,
    *operands: Value,
    activations: Sequence[str] = ["Sigmoid", "Tanh", "Tanh"] * 2,
    clip: float | None = None,
    **given: Any,
) -> tuple[Value, ...]:
    gates, plain = list_activations(activations, clip), list_activations(activations, None)
    *others, peepholes = fill(operands, 8)

    def make_step(side: int, weights: Value, bias: Value | None) -> Step:
        f, g, h = *gates[3 * side : 3 * side + 2], plain[3 * side + 2]

        def gate(x: Value, number: int, cell: Value) -> Value:
            return f(x + split(peepholes.take(side, 0), 3)[number] * cell if peepholes else x)

        def step(x: Value, state: list[Value]) -> list[Value]:
            admit, show, keep, new = split(x + project(state[0], weights, bias), 4)
            cell = gate(keep, 2, state[1]) * state[1] + gate(admit, 0, state[1]) * g(new)
            return [gate(show, 1, cell) * h(cell), cell]

        return step

    return unroll(b, others[:5], others[5:], make_step, **check(given))
