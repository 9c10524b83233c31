"""Prints PyTorch's milliseconds for each timed case of a manifest, as lines of JSON."""

from __future__ import annotations

import importlib
import json
import statistics
import sys
import time
from collections.abc import Callable
from pathlib import Path
from typing import Any

import torch

DTYPES = {"f32": torch.float32, "f16": torch.float16, "bf16": torch.bfloat16}
DTYPES |= {"i8": torch.int8, "i64": torch.int64}


def measure(call: Callable[[], object]) -> float:
    """As `rlx-run` does: by the host's clock, with a wait after each call."""
    times = []
    for _ in range(40):
        torch.cuda.synchronize()
        start = time.perf_counter()
        call()
        torch.cuda.synchronize()
        times.append(1e3 * (time.perf_counter() - start))
    return statistics.median(times[10:])


def time_model(case: dict[str, Any], given: torch.Tensor) -> dict[str, float]:
    """From the host's memory to the host's."""
    model = eval(case["peer"], {"hf": importlib.import_module("transformers")})
    model, x = model.eval().to("cuda", DTYPES[case["result"]]), given.cuda()
    if x.ndim == 4:
        model = model.to(memory_format=torch.channels_last)
    times = {"PyTorch": measure(lambda: model(x.copy_(given))[0].cpu())}
    graph = torch.cuda.CUDAGraph()
    with torch.cuda.graph(graph):
        y = model(x)[0]

    def replay() -> None:
        x.copy_(given)
        graph.replay()
        y.cpu()

    return times | {"PyTorch's graph": measure(replay)}


def time_case(case: dict[str, Any]) -> dict[str, float]:
    inputs = [
        torch.randn(shape, device="cuda").to(DTYPES[element])
        if "f" in element
        else torch.randint(100, shape, dtype=DTYPES[element], device="cuda")
        for shape, element, _ in case["inputs"]
    ]
    if case["weights"]:
        return time_model(case, inputs[0].cpu())
    call = eval(f"lambda x: {case['peer']}", {"F": torch.nn.functional, "torch": torch})
    return {"PyTorch": measure(lambda: call(inputs))}


def main() -> None:
    # RLX does not round factors to TF32 either.
    torch.backends.cudnn.allow_tf32, torch.backends.cudnn.benchmark = False, True
    print(json.dumps({"gpu": torch.cuda.get_device_name(), "torch": torch.__version__}), flush=True)
    for case in json.loads(Path(sys.argv[1]).read_text())["cases"]:
        try:
            with torch.no_grad():
                print(
                    json.dumps({case["name"]: time_case(case)} if case["peer"] else {}), flush=True
                )
        except (ImportError, RuntimeError) as error:
            print(f"PyTorch does not run {case['name']}: {error}", file=sys.stderr)


if __name__ == "__main__":
    main()
