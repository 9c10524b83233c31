"""Lists what programs may be written against, a line each. A release stores this list."""

import inspect
import re
import subprocess

import rlx
from checkout import OPS, ROOT
from harness import BIN, tool

MODULES = ["rlx", "rlx.jax", "rlx.kernels", "rlx.mesh", "rlx.onnx", "rlx.torch"]
# These pages are for those who work on RLX, and a pass that only they show may change.
INNER = ["architecture", "backends", "design", "developing", "walkthrough"]


def list_c():
    """Whole declarations, so that a change of a parameter or a field shows too."""
    libraries = (BIN.parent / "lib").glob("libRLX*.so")
    exported = subprocess.check_output(
        ["nm", "-D", "--defined-only", *libraries], text=True
    ).split()
    for header in sorted(ROOT.glob("include/rlx-c/*.h")):
        text = re.sub(r"//.*", "", header.read_text())
        for macro in re.findall(r"#define (RLX_(?!API|C_)\w+ .*)", text):
            yield f"C {header.name}: {macro}"
        text = re.sub(r'#.*|extern "C" {', "", text)
        for declaration in re.findall(r"\b(?:RLX_API|typedef)[^;{]*(?:{[^}]*}[^;]*)?;", text):
            function = re.match(r"RLX_API[^(]*?(\w+)\(", declaration)
            # A driver and a library of kernels define theirs.
            if not function or function[1] in exported or header.stem in ("Board", "Kernels"):
                yield f"C {header.name}: {' '.join(declaration.split()).replace('( ', '(')}"


def list_callable(name, function):
    """A line for each parameter, with its position if it has one, so that more may be added."""
    yield f"Python {name}"
    if inspect.isfunction(function):
        for i, parameter in enumerate(inspect.signature(function).parameters.values()):
            position = "" if parameter.kind == parameter.KEYWORD_ONLY else f"{i} "
            if parameter.name != "self":
                yield f"Python {name}({position}{parameter.name})"


def list_python():
    for path in MODULES:
        module = getattr(rlx, path.removeprefix("rlx."), rlx)
        for name in module.__all__:
            yield from list_callable(f"{path}.{name}", item := getattr(module, name))
            if inspect.isclass(item):
                own = [base for base in item.__mro__ if base.__module__ != "builtins"]
                members = set(inspect.get_annotations(item)).union(*map(vars, own))
                for member in sorted(m for m in members if not m.startswith("_")):
                    found = inspect.getattr_static(item, member, None)
                    yield from list_callable(f"{path}.{name}.{member}", found)
    ops = inspect.getmembers(rlx.ops, inspect.isfunction)
    yield from (f"Python rlx.ops.{name}" for name, op in ops if op.__module__ == "rlx.ops")
    specs = rlx.kernels.registry.all_specs()
    yield from sorted(f"operator {spec.op} on {spec.backend.value}" for spec in specs)


def list_tools():
    for name in ("rlx-compile", "rlx-run"):
        flags = re.findall(r"^ +(?:-\w, *)?(--?[\w-]+)", tool(name, "--help").stdout, re.M)
        yield from (f"flag {name} {flag}" for flag in flags)
    passes = re.findall(r"^ +--([\w-]*rlx[\w-]*)", tool("rlx-opt", "--help").stdout, re.M)
    shown = "".join(path.read_text() for path in ROOT.glob("docs/*.md") if path.stem not in INNER)
    yield from (f"pass {name}" for name in passes if re.search(rf"-{name}\b(?!-)", shown))
    yield from (f"target {path.stem}" for path in sorted(ROOT.glob("targets/*.yaml")))
    yield from (f"op rlx.{name}" for name in OPS)


def list_all():
    return list(dict.fromkeys([*list_c(), *list_python(), *list_tools()]))


if __name__ == "__main__":
    print("\n".join(list_all()))
