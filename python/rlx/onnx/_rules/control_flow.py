"""Branches, loops and sequences. A loop is unrolled, and a sequence is a list of values."""

from __future__ import annotations

import math
from typing import Any

import numpy as np
import onnx

from rlx.onnx._builder import Builder, rule
from rlx.onnx._rules.movement import split_by
from rlx.onnx._torch_mlir import make_graph
from rlx.onnx._value import Unsupported, Value

MOST_TRIPS = 1024


def check_trips(count: int) -> None:
    if count > MOST_TRIPS:
        raise Unsupported(f"loops are unrolled, and this one takes more than {MOST_TRIPS} trips")


@rule("If")
def branch(
    b: Builder, condition: Value, then_branch: onnx.GraphProto, else_branch: onnx.GraphProto
) -> tuple[Any, ...]:
    condition = condition.reshape([])
    if condition.data is not None:
        return tuple(b.run_graph(then_branch if condition.read() else else_branch, []))
    graphs, sides, outer = [], [], b.nodes
    try:
        for body in then_branch, else_branch:
            b.nodes = []
            sides.append(b.run_graph(body, []))
            if not all(isinstance(x, Value) for x in sides[-1]):
                raise Unsupported("its branches must give tensors")
            graphs.append(make_graph(b, b.nodes, sides[-1])[0])
        if any(x.shape != y.shape for x, y in zip(*sides, strict=True)):
            raise Unsupported("its branches must give tensors of the same shapes")
    except Unsupported:
        condition.specialize()
        raise
    b.nodes = outer
    sets: list[Any] = [x.sources for x in (condition, *sides[0], *sides[1])]
    sources = None if None in sets else frozenset[str]().union(*sets)
    results = tuple(b.declare(x.dtype, x.shape, sources=sources) for x in sides[0])
    bodies = {"then_branch": graphs[0], "else_branch": graphs[1]}
    b.nodes.append(b.make_node("If", [condition], bodies, [x.name for x in results]))
    return results


@rule("Loop")
def loop(
    b: Builder,
    limit: Value | None = None,
    goes_on: Value | None = None,
    *state: Any,
    body: onnx.GraphProto,
) -> tuple[Any, ...]:
    carried, trips = list(state), list[list[Value]]()
    most = limit.reshape([]).read() if limit else math.inf
    flag = goes_on or b.constant(np.array(True))
    while len(trips) < most and flag.reshape([]).read():
        check_trips(len(trips) + 1)
        results = b.run_graph(body, [b.constant(np.array(len(trips))), flag, *carried])
        flag, carried = results[0] if goes_on else flag, results[1 : 1 + len(state)]
        trips.append(results[1 + len(state) :])
    if not trips and len(body.output) > 1 + len(state):
        raise Unsupported("it takes no trip, so the shapes of its results are not known")
    return *carried, *(b.stack(column) for column in zip(*trips, strict=True))


@rule("Scan")
def scan(
    b: Builder,
    *operands: Value,
    body: onnx.GraphProto,
    num_scan_inputs: int,
    scan_input_axes: list[int] | None = None,
    scan_input_directions: list[int] | None = None,
    scan_output_axes: list[int] | None = None,
    scan_output_directions: list[int] | None = None,
) -> tuple[Value, ...]:
    def fill(given: list[int] | None) -> list[int]:
        return given or [0] * (len(operands) + len(body.output))

    count = len(operands) - num_scan_inputs
    carried, trips = list(operands[:count]), []
    read = list(
        zip(operands[count:], fill(scan_input_axes), fill(scan_input_directions), strict=False)
    )
    check_trips(length := read[0][0].extent(read[0][1]))
    for trip in range(length):
        slices = [x.take(length - 1 - trip if back else trip, axis) for x, axis, back in read]
        results = b.run_graph(body, carried + slices)
        carried = results[:count]
        trips.append(results[count:])
    if not trips and len(body.output) > count:
        raise Unsupported("it takes no trip, so the shapes of its results are not known")
    columns = zip(*trips, strict=True)
    written = zip(columns, fill(scan_output_axes), fill(scan_output_directions), strict=False)
    return *carried, *(b.stack(xs[::-1] if back else xs, axis) for xs, axis, back in written)


def find_place(sequence: list[Value], position: Value, slack: int = 0) -> int:
    place: int = position.reshape([]).read()
    if not -len(sequence) <= place < len(sequence) + slack:
        raise Unsupported(f"a sequence of {len(sequence)} has no position {place}")
    return place + len(sequence) if place < 0 else place


@rule("SequenceConstruct SequenceEmpty")
def make_sequence(b: Builder, *items: Value, dtype: int = 0) -> list[Value]:
    return list(items)


@rule("SequenceLength")
def get_length(b: Builder, sequence: list[Value]) -> Value:
    return b.constant(np.array(len(sequence), np.int64))


@rule("SequenceAt")
def get_item(b: Builder, sequence: list[Value], position: Value) -> Value:
    return sequence[find_place(sequence, position)]


@rule("SequenceInsert")
def insert(
    b: Builder, sequence: list[Value], x: Value, position: Value | None = None
) -> list[Value]:
    place = find_place(sequence, position, slack=1) if position else len(sequence)
    return [*sequence[:place], x, *sequence[place:]]


@rule("SequenceErase")
def erase(b: Builder, sequence: list[Value], position: Value | None = None) -> list[Value]:
    place = find_place(sequence, position) if position else len(sequence) - 1
    return sequence[:place] + sequence[place + 1 :]


@rule("ConcatFromSequence")
def join(b: Builder, sequence: list[Value], axis: int, new_axis: int = 0) -> Value:
    return b.stack(sequence, axis) if new_axis else b.concat(sequence, axis)


@rule("SplitToSequence")
def split(
    b: Builder, x: Value, sizes: Value | None = None, axis: int = 0, keepdims: int = 1
) -> list[Value]:
    if sizes and sizes.rank:
        return list(split_by(x, sizes.read(), axis))
    step = sizes.read() if sizes else 1
    starts = range(0, x.extent(axis), step)
    return [x.narrow(axis, i, i + step) if sizes or keepdims else x.take(i, axis) for i in starts]


@rule("Optional OptionalGetElement")
def get_optional(b: Builder, x: Any = None, type: Any = None) -> Any:
    return (x,)


@rule("OptionalHasElement")
def has_element(b: Builder, x: Any = None) -> Value:
    return b.constant(np.array(x is not None))
