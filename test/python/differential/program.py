"""Puts steps together into blocks, loops and a function."""

import contextlib
import math
from dataclasses import dataclass, replace

from .builder import Builder, Unsuitable, mix, require, spell
from .choices import Choices
from .steps import STEPS, combine, compare, reduce_axes, update


@dataclass
class Program:
    text: str
    arguments: list
    results: list
    choices: Choices

    @property
    def size(self):
        elements = sum(argument.array.size for argument in self.arguments)
        return self.text.count("\n"), elements, sum(self.choices.made)


def add_steps(b, limit, depth):
    """A choice of 0 ends the block, and is at the start of each step, which can so be left out."""
    for _ in range(limit):
        start = len(b.draw.made)
        if not b.draw.below(4 * limit):
            break
        with contextlib.suppress(Unsuitable):
            if depth < 2 and b.draw.one_in(12):
                b.draw.of(branch, scan, loop)(b, depth + 1)
            else:
                b.draw.of(*STEPS)(b, b.find(lambda _: True))
        b.draw.steps.append((start, len(b.draw.made)))


def as_carry(x):
    """What holds on every trip, since `advance` tames what it yields."""
    return replace(x, bound=max(x.bound, 4) if x.is_float else 0, is_finite=not x.is_float)


def pick_carries(b):
    return [b.find(lambda x: not x.error) for _ in range(b.draw.of(1, 2, 3))]


def advance(b, carry):
    """A value with the carry's type, which is exact."""

    def suits(x):
        return (spell(x.shape), x.element) == (spell(carry.shape), carry.element) and not x.error

    y = b.find(suits)
    with contextlib.suppress(Unsuitable):
        way = b.draw.of("as it is", "combined", "combined", "updated")
        if way == "updated":
            y = update(b, y)
        elif way == "combined":
            x = b.find(lambda x: x.element == carry.element and not x.error)
            x = x if suits(x) else reduce_axes(b, x, list(range(x.rank)), False)
            y = combine(b, y, b.tame(x))
    return b.tame(y if suits(y) else carry)


@contextlib.contextmanager
def region(b, opening, parameters=()):
    """Gives the block's arguments and a list to fill with what it yields."""
    outside, arguments, yielded = list(b.visible), [b.fresh(x) for x in parameters], []
    b.lines.append(f"{opening} {{")
    if arguments:
        b.lines.append(f"^bb0({', '.join(f'{x.name}: {x.type}' for x in arguments)}):")
    b.visible += arguments
    yield arguments, yielded
    b.lines += [f"rlx.yield {typed(b, yielded)}", "}"]
    b.visible = outside


def types(values):
    return ", ".join(x.type for x in values)


def typed(b, values):
    b.used.update(x.name for x in values)
    return f"{', '.join(x.name for x in values)} : {types(values)}"


def name_results(b, values):
    results = [b.fresh(x) for x in values]
    return results, ", ".join(x.name for x in results)


def condition(b):
    with contextlib.suppress(Unsuitable):
        if not b.draw.one_in(4):
            x = b.find(lambda x: not x.error)
            x = reduce_axes(b, x, list(range(x.rank)), False) if x.rank else x
            return compare(b, x, b.obtain((), x.element, x))
    return b.source((), "i1")


def branch(b, depth):
    values, flag = pick_carries(b), condition(b)
    results, names = name_results(b, map(as_carry, values))
    b.used.add(flag.name)
    sides = []
    for opening in (f"{names} = rlx.if {flag.name} -> {types(results)}", "else"):
        with region(b, opening) as (_, yielded):
            add_steps(b, 2, depth)
            yielded += [advance(b, x) for x in values]
        sides.append(yielded)
    b.visible += [mix(*alike) for alike in zip(results, *sides, strict=True)]


def loop(b, depth):
    inits = pick_carries(b)
    carries = list(map(as_carry, inits))
    results, names = name_results(b, carries)
    operands, _, signature = typed(b, inits).partition(" : ")
    cap = f"max_iterations = {b.draw.of(2, 3, 1, 0, 5)}"
    opening = f"{names} = rlx.while {operands} {cap} : {signature} -> {signature} cond"
    with region(b, opening, carries) as (_, yielded):
        yielded.append(condition(b))
    with region(b, "body", carries) as (arguments, yielded):
        add_steps(b, 3, depth)
        yielded += [advance(b, x) for x in arguments]
    b.visible += results


def scan(b, depth):
    inits, xs = pick_carries(b), b.find(lambda x: x.rank and x.shape[0] <= 9)
    carries, length = list(map(as_carry, inits)), xs.shape[0]
    saves = [b.draw.one_in(2) and x.rank < 5 for x in carries]
    stacks = [x.to((length, *x.shape)) for x, saved in zip(carries, saves, strict=True) if saved]
    require(all(math.prod(x.shape) <= b.max_elements for x in stacks))
    results, names = name_results(b, carries + stacks)
    opening = f"{names} = rlx.scan inits({typed(b, inits)}) xs({typed(b, [xs])})"
    opening += f" length = {b.indices(length)} save_trajectory = {str(saves).lower()}"
    with region(b, f"{opening} -> {types(results)}", [*carries, xs.to(xs.shape[1:])]) as (
        arguments,
        yielded,
    ):
        add_steps(b, 3, depth)
        yielded += [advance(b, x) for x in arguments[:-1]]
    b.visible += results


def generate(choices):
    b = Builder(choices)
    b.source(b.shape(b.draw.of(2, 1, 2, 3, 3, 4, 0)), b.element())
    add_steps(b, 12, 0)
    given = {argument.value.name for argument in b.arguments}
    results = [x for x in b.visible if x.name not in b.used | given][-5:] or b.visible[-1:]
    if b.draw.one_in(3):
        results.append(b.draw.of(*b.visible))
    parameters = ", ".join(
        f'{a.value.name}: {a.value.type} {{rlx.name = "{a.value.name[1:]}"'
        + (", rlx.donated}" if a.role == "donated" else "}")
        for a in b.arguments
    )
    lines = [f"func.func @main({parameters}) -> ({types(results)}) {{", *b.lines]
    lines += [f"return {typed(b, results)}", "}", ""]
    return Program("\n".join(lines), b.arguments, results, choices)
