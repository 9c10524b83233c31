#!/usr/bin/env python3
"""Takes the place of `rlx-run` for an Arm target: it compiles here, and runs under qemu."""

import subprocess
import sys
import tempfile

from checkout import BUILD

RUNTIME = BUILD / "runtime-aarch64/bin/rlx-run"
# What qemu emulates for each. Its N1 refuses the instructions that came later.
PROCESSORS = {
    "cpu:aarch64": "cortex-a53",
    "cpu:neoverse-n1": "neoverse-n1",
    "cpu:neoverse-v1": "max,sve=off",
}
COMPILER_FLAGS = "--target", "--quantize", "--keep-float", "--function"


def emulate(target, *arguments):
    return [
        "qemu-aarch64",
        "-L",
        "/usr/aarch64-linux-gnu",
        "-cpu",
        PROCESSORS[target],
        RUNTIME,
        *arguments,
    ]


def main(arguments):
    (program,) = (x for x in arguments if not x.startswith("--"))
    target = next(x for x in arguments if x.startswith("--target=")).partition("=")[2]
    first = [x for x in arguments if x.startswith((*COMPILER_FLAGS, "--parameters"))]
    later = [x for x in arguments if x != program and not x.startswith(COMPILER_FLAGS)]
    with tempfile.NamedTemporaryFile(suffix=".rlx") as artifact:
        compiling = [BUILD / "bin/rlx-compile", program, *first, "-o", artifact.name]
        return subprocess.call(compiling) or subprocess.call(emulate(target, artifact.name, *later))


if __name__ == "__main__":
    sys.exit(main(sys.argv[1:]))
