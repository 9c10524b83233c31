"""Lists the operators and their back ends. One in brackets is not available on this machine."""

from __future__ import annotations

import argparse
import signal

from rlx.kernels import KernelSpec, PlatformInfo, registry


def describe(spec: KernelSpec, platform: PlatformInfo) -> str:
    try:
        spec.load()
    except ImportError:
        return f"[{spec.backend}]"
    return spec.backend if spec.is_available(platform) else f"[{spec.backend}]"


def main() -> None:
    parser = argparse.ArgumentParser(prog="python -m rlx.kernels", description=__doc__)
    parser.add_argument("text", nargs="?", default="", help="list only the names that contain it")
    text = parser.parse_args().text
    ops = [op for op in registry.ops() if text in op]
    if not ops:
        parser.error(f"no operator has {text!r} in its name")
    platform = PlatformInfo.detect()
    print(
        f"{len(ops)} operators. A [back end] is not available on this {platform.device_type} host."
    )
    for op in ops:
        backends = " ".join(describe(spec, platform) for spec in registry.get(op))
        print(f"{op:{max(map(len, ops))}}  {backends}")


if __name__ == "__main__":
    signal.signal(signal.SIGPIPE, signal.SIG_DFL)
    main()
