"""Lets a program call Python, for `jax.debug.print`, `jax.pure_callback` and their like.

Each callback becomes a custom op, which the compiler takes to be pure. So a ticket goes from the
program's last input to its last result, through each callback that has an effect. That keeps them
all, in their order. The ticket's number tells whose callbacks they are.
"""

from __future__ import annotations

import ctypes
import itertools
import json
import math
import os
import weakref
from collections.abc import Callable, Sequence
from typing import Any

import jax
import numpy as np
from jax.interpreters import mlir
from jaxlib.mlir import ir

from rlx import _program, _runtime
from rlx._arrays import Array, get_dtype
from rlx._error import Error

TARGET = "xla_ffi_python_cpu_callback"
TOKEN = "!stablehlo.token"
Tensor = tuple[int, tuple[str, tuple[int, ...]]]

_programs: weakref.WeakValueDictionary[int, CallingProgram] = weakref.WeakValueDictionary()
_numbers = itertools.count()


def _view(tensor: Tensor) -> Array:
    address, (element, shape) = tensor
    dtype = get_dtype(element)
    memory = (ctypes.c_char * (math.prod(shape) * dtype.itemsize)).from_address(address)
    return np.ndarray(shape, dtype, memoryview(memory))


def answer(attributes: str, operands: list[Tensor], results: list[Tensor]) -> None:
    """What the kernel does. The last operand and the last result are tickets."""
    *inputs, ticket = (_view(x).copy() for x in operands)
    values = _programs[int(ticket)].callbacks[json.loads(attributes)["index"]](*inputs)
    for result, value in zip(results, (*values, ticket), strict=True):
        _view(result)[...] = value


def _extend(op: Any, ticket: Any, *, takes_ticket: bool = True) -> Any:
    """Replaces `op` by one that has another result, and perhaps another operand."""
    with ir.InsertionPoint(op), op.location:
        new: Any = ir.Operation.create(
            op.operation.name,
            [*op.results.types, ticket.type],
            [*op.operands, *[ticket] * takes_ticket],
            {name: op.attributes[name] for name in op.attributes if "layouts" not in name},
            regions=len(op.regions),
        )
    for old, region in zip(op.regions, new.regions, strict=True):
        old.blocks[0].append_to(region)
    for old, result in zip(op.results, new.results, strict=False):
        old.replace_all_uses_with(result)
    op.erase()
    return new


class _Threader:
    def __init__(self, module: Any) -> None:
        self.symbols = ir.SymbolTable(module.operation)
        self.ticket_type = ir.RankedTensorType.get([], ir.IntegerType.get_signless(32))
        self.done: set[str] = set()

    def get_callee(self, op: Any) -> Any:
        is_call = op.operation.name == "func.call"
        return self.symbols[op.attributes["callee"].value] if is_call else None

    def find_callbacks(self, op: Any) -> list[Any]:
        if op.operation.name == "stablehlo.custom_call":
            return [op] if op.attributes["call_target_name"].value == TARGET else []
        regions = (self.get_callee(op) or op).regions
        nested = (inner for region in regions for block in region for inner in block)
        return [call for inner in nested for call in self.find_callbacks(inner)]

    def thread_function(self, function: Any) -> None:
        if function.sym_name.value in self.done:
            return
        self.done.add(function.sym_name.value)
        block, old = function.regions[0].blocks[0], function.type
        self.thread(block, block.add_argument(self.ticket_type, function.location))
        own = ir.FunctionType.get([*old.inputs, self.ticket_type], [*old.results, self.ticket_type])
        function.attributes["function_type"] = ir.TypeAttr.get(own)
        for name in {"arg_attrs", "res_attrs"} & set(function.attributes):
            function.attributes[name] += [ir.DictAttr.get()]

    def thread(self, block: Any, ticket: Any, *, returns_ticket: bool = True) -> None:
        *ops, end = block.operations
        for op in ops:
            calls = self.find_callbacks(op)
            # JAX marks only those that have effects.
            has_effect = any("has_side_effect" in call.attributes for call in calls)
            if has_effect and not returns_ticket:
                raise Error("jit", "the condition of a loop cannot have a callback with an effect")
            if calls and (following := self.thread_op(op, ticket)) and has_effect:
                ticket = following
        if returns_ticket:
            with ir.InsertionPoint(end), end.location:
                ir.Operation.create(end.operation.name, [], [*end.operands, ticket])
            end.erase()

    def thread_op(self, op: Any, ticket: Any) -> Any:
        name = op.operation.name
        if name == "stablehlo.while":
            for region, is_body in zip(op.regions, (False, True), strict=True):
                own = region.blocks[0].add_argument(self.ticket_type, op.location)
                self.thread(region.blocks[0], own, returns_ticket=is_body)
        elif name in ("stablehlo.case", "stablehlo.if"):
            for region in op.regions:
                self.thread(region.blocks[0], ticket)
            return _extend(op, ticket, takes_ticket=False).results[-1]
        elif callee := self.get_callee(op):
            self.thread_function(callee)
        elif name != "stablehlo.custom_call":
            raise Error("jit", f"a callback cannot be inside '{name}'")
        return _extend(op, ticket).results[-1]

    def make_pure(self, main: Any) -> None:
        for call in self.find_callbacks(main):
            call.attributes["call_target_name"] = ir.StringAttr.get("rlx.jax.callback")
            for name in {"has_side_effect", "sdy.sharding"} & set(call.attributes):
                del call.attributes[name]


class CallingProgram:
    """Runs as a `_runtime.Program` does."""

    def __init__(self, lowered: Any, compile_text: Callable[[str], bytes]) -> None:
        self.callbacks = lowered._lowering.compile_args["host_callbacks"]
        self.number = next(_numbers)
        _programs[self.number] = self
        text = lowered.as_text(debug_info=True)
        with mlir.make_ir_context(), ir.Location.unknown():
            # JAX has tokens of its own for ordered effects. They come first, and become numbers.
            module = ir.Module.parse(text.replace(TOKEN, "tensor<i32>"))
            threader = _Threader(module)
            main: Any = threader.symbols["main"]
            self.num_tokens = len(main.arguments) - len(jax.tree.leaves(lowered.in_avals))
            threader.thread_function(main)
            threader.make_pure(main)
            artifact = compile_text(str(module.operation.get_asm(enable_debug_info=True)))
        loader = _runtime.Loader()
        loader.add_kernel_library(os.fsencode(_runtime.__file__))
        self.program = _program.load_artifact(artifact, loader)

    def run(self, inputs: Sequence[Array]) -> list[Array]:
        ticket = np.array(self.number, np.int32)
        results = self.program.run([*[ticket] * self.num_tokens, *inputs, ticket])
        return list(results[self.num_tokens : -1])
