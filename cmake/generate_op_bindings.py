"""Makes the tracer's table of rlx ops, and the module `rlx.ops`, from their definitions in ODS."""

from __future__ import annotations

import argparse
import inspect
import json
import keyword
import re
from dataclasses import dataclass
from pathlib import Path
from typing import Any

Records = dict[str, Any]

# The kinds of lib/Trace/Schema.h, and their Python types.
PYTHON_TYPES = {
    "Tensor": "Operand",
    "Tensors": "Sequence[Operand]",
    "Condition": "Operand",
    "Extent": "Extent",
    "Extents": "Sequence[Extent]",
    "MixedList": "Sequence[Extent] | Extent",
    "Integer": "int",
    "Integers": "Sequence[int] | int",
    "Real": "float",
    "Element": "float",
    "Literal": "float",
    "Flag": "bool",
    "Boolean": "bool",
    "Booleans": "Sequence[bool]",
    "String": "str",
    "Dictionary": "str",
}
ATTRIBUTE_KINDS = {
    "IntegerAttr": "Integer",
    "DenseI64ArrayAttr": "Integers",
    "FloatAttr": "Real",
    "TypedAttr": "Element",
    "ElementsAttr": "Literal",
    "UnitAttr": "Flag",
    "BoolAttr": "Boolean",
    "DenseBoolArrayAttr": "Booleans",
    "StringAttr": "String",
    "DictionaryAttr": "Dictionary",
}
MODULE_HEAD = '''\
"""Every rlx op, for the builders of `rlx.compile`. Generated from the ops' definitions.

`type` is the element type of a result, where the operands do not give it.
"""

from __future__ import annotations

from collections.abc import Sequence
from typing import Literal

from numpy.typing import DTypeLike

from rlx._tensor import Extent, Operand, Region, Tensor, build
'''


@dataclass
class Parameter:
    name: str
    kind: str
    is_required: bool
    cases: list[str]

    def format_cpp(self) -> str:
        required = str(self.is_required).lower()
        return f'{{"{self.name}", Kind::{self.kind}, {required}, "{" ".join(self.cases)}"}}'

    def format_python(self) -> str:
        annotation = f"Literal{self.cases}" if self.cases else PYTHON_TYPES[self.kind]
        return f"{self.name}: {annotation}{'' if self.is_required else ' | None = None'}"


def read_attribute(records: Records, record: Records, name: str) -> Parameter | None:
    is_required = not record["isOptional"] and record["defaultValue"] is None
    base = record
    while "enumerants" not in base and base["baseAttr"]:
        base = records[base["baseAttr"]["def"]]
    if "enumerants" in base:
        cases = [records[case["def"]]["str"] for case in base["enumerants"]]
        return Parameter(name, "Enum", is_required, cases)
    storage = record["storageType"].strip().rpartition("::")[2]
    # A trace is one function, so there is none to refer to.
    if storage == "FlatSymbolRefAttr":
        return None
    return Parameter(name, ATTRIBUTE_KINDS[storage], is_required, [])


def read_parameters(records: Records, op: Records) -> list[Parameter]:
    arguments = {name: records[value["def"]] for value, name in op["arguments"]["args"]}
    parameters = []
    for name, record in arguments.items():
        classes, is_index = record["!superclasses"], record["summary"].endswith("index")
        if "Attr" in classes:
            if not name.startswith("static_") and (read := read_attribute(records, record, name)):
                parameters.append(read)
        elif f"static_{name}" in arguments:
            parameters.append(Parameter(name, "MixedList", True, []))
        elif "Variadic" in classes:
            is_required = name in ("inputs", "inits")
            parameters.append(
                Parameter(name, "Extents" if is_index else "Tensors", is_required, [])
            )
        else:
            kind = "Extent" if is_index else "Condition" if record["!name"] == "I1" else "Tensor"
            parameters.append(Parameter(name, kind, "Optional" not in classes, []))
    return parameters


def format_function(records: Records, op: Records, parameters: list[Parameter]) -> str:
    regions = [name for _, name in op["regions"]["args"]]
    results = [records[value["def"]] for value, _ in op["results"]["args"]]
    is_single = len(results) == 1 and "Variadic" not in results[0]["!superclasses"]
    signature = [p.format_python() for p in parameters if p.is_required]
    signature += [f"{name}: Region" for name in regions]
    signature += ["*", *(p.format_python() for p in parameters if not p.is_required)]
    signature.append("type: DTypeLike | Sequence[str] | None = None")
    tensors = [p.name for p in parameters if "Operand" in PYTHON_TYPES.get(p.kind, "")]
    others = [p.name for p in parameters if p.name not in tensors]
    arguments = [repr(op["opName"]), f"[{', '.join(regions)}]"]
    arguments.append(f"dict({', '.join(f'{name}={name}' for name in tensors)})")
    arguments += [f"{name}={name}" for name in (*others, "type")]
    description = re.sub(r"```mlir.*?```", "", inspect.cleandoc(op["description"]), flags=re.S)
    name = op["opName"] + "_" * keyword.iskeyword(op["opName"])
    docstring = f"{op['summary']}.\n\n{description}".strip()
    return (
        f"\n\ndef {name}({', '.join(signature)}) -> {'Tensor' if is_single else 'list[Tensor]'}:\n"
        f"    {docstring!r}\n"
        f"    return build({', '.join(arguments)}){'[0]' if is_single else ''}\n"
    )


def format_kinds(family: str, parameters: list[Parameter]) -> str:
    """`exp(x)` for `unary("exp", x)`, and so on."""
    kind, *operands = parameters
    signature = ", ".join(operand.format_python() for operand in operands)
    return "".join(
        f"\n\ndef {case}{'_' * keyword.iskeyword(case)}({signature}) -> Tensor:\n"
        f"    return {family}({case!r}, {', '.join(operand.name for operand in operands)})\n"
        for case in kind.cases
    )


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    for name in ("records", "table", "module"):
        parser.add_argument(name, type=Path)
    paths = parser.parse_args()
    records = json.loads(paths.records.read_text())
    table, module, shorthands = "", MODULE_HEAD, ""
    for op in (records[name] for name in records["!instanceof"]["Op"]):
        if op["opName"] == "yield":
            continue
        parameters = read_parameters(records, op)
        listed = ", ".join(parameter.format_cpp() for parameter in parameters)
        table += f'{{"{op["opName"]}", {len(op["regions"]["args"])}, {{{listed}}}}},\n'
        module += format_function(records, op, parameters)
        if op["opName"] in ("unary", "binary", "compare"):
            shorthands += format_kinds(op["opName"], parameters)
    paths.table.write_text(table)
    paths.module.write_text(module + shorthands)


if __name__ == "__main__":
    main()
