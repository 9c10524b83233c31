"""The bundle for hardware, on the stand-ins for the drivers."""

import json
import random
import re
import sys

import pytest
from cases import Case, attend, attend_to_all, given, linear, list_cases, product, rms_norm
from oracles import make_case
from pack import list_kernels, vary

from checkout import ROOT, require_tools
from harness import GPUS, tool
from stand_in import run_on

# For each kind of kernel, and each way that it has: a case, and the kernel that is made wrong.
PLANTS = {
    "add": "map",
    "transpose_bf16": "map",
    "softmax_f16": "rows",
    "cumsum": "prefix",
    "sort": "sort",
    "scatter": "scatter",
    "scatter_add": "scatter_add",
    "deep_matmul_f16": "matmul",
    "deep_matmul_i8": "matmul",
    "row_by_rows_f16": "matmul",
    "attention_32_f16": "attention",
    "few_queries_bf16": "attention",
    "int4_of_3": "block_matmul",
    "int8_blocks_of_21": "block_matmul",
}


def list_kinds():
    """Those that the generators register."""
    text = "".join(path.read_text() for path in ROOT.glob("lib/Codegen/GPU/Kernels/*.cpp"))
    names = re.findall(r"(?:getKind|addKernel)<(?:exec::)?(\w+)Op\b|add\(Kernel::k(\w+)", text)
    return {re.sub(r"\B([A-Z])", r"_\1", op or kind).lower() for op, kind in names}


@pytest.fixture(scope="module", params=["cuda:sm_90a", GPUS[1]])
def check(request, tmp_path_factory):
    target, folder = request.param, tmp_path_factory.mktemp("bundle")
    flags = [f"--output={folder}/check.pyz", f"--targets={target}", "--size=16"]
    flags += ["-k", f"^({'|'.join(PLANTS)}|large_rms_norm)$"]
    packed = run_on(target, sys.executable, ROOT / "scripts/gpu_check/pack.py", *flags)
    assert packed.returncode == 0, packed.stderr

    def check(*flags, **settings):
        command = sys.executable, "-S", folder / "check.pyz", f"--report={folder}/report", *flags
        done = run_on(target, *command, **{"chip": target[5:].removesuffix("a")} | settings)
        done.read_runs = lambda: json.loads((folder / "report").read_text())["runs"]
        return done

    return check


@pytest.mark.long
def test_the_bundle_passes_until_something_is_wrong(check):
    done = check()
    assert done.returncode == 0 and " passed, 0 failed" in done.stdout, done.stdout + done.stderr
    assert re.search(r"ms \* large_rms_norm", done.stdout)
    assert any(name.endswith("GraphLaunch") for name in done.names)

    kinds, runs = set(), {run["case"]: run["kernels"] for run in done.read_runs()}
    for case, start in PLANTS.items():
        name = [name for name in runs[case] if name.startswith(start)][-1]
        kinds.add(runs[case][name]["kind"])
        done = check("-k", f"^{case}$", wrong=name)
        assert done.returncode == 1 and re.search(f"FAIL {case} .* and not ", done.stdout), case
    assert kinds == list_kinds()

    done = check(chip="")
    assert done.returncode == 1 and "no target runs here" in done.stderr
    launch = next(name for name in check("-k", "^add$").names if "LaunchKernel" in name)
    done = check("-k", "^add$", "--timeout=1", hang=launch)
    assert done.returncode == 1 and "did not end within 1 s" in done.stdout


def list_schedules(case, target):
    """The ways of its kernels. Teams count as none, one thread, a part of a warp or several."""
    if case.quantize:
        return set()
    program, found = make_case(case), set()
    stages = "--rlx-import", f"--rlx-create-entry-point=target={target}", "--rlx-schedule"
    texts = vary(tool("rlx-opt", *stages, input=program.text).stdout, program)
    check = f"--rlx-gpu-schedule-kernels=target={target}"
    for text in texts[:1] + [
        x for x in texts[1:] if tool("rlx-opt", check, input=x).returncode == 0
    ]:
        for kernel in list_kernels(text).values():
            kernel["splits"] = int(kernel.get("splits", 1)) > 1
            team = int(kernel.get("team", 0))
            kernel["team"] = min(team, 2) + (team > 32)
            found.add(tuple(sorted(kernel.items())))
    return found


def draw_case(rng):
    element = rng.choice(["f32", "f16", "bf16"])
    m, n, k = (rng.choice([1, 2, 3, 8, 40, 64, 200, 1024, 4096, 30_000]) for _ in range(3))
    heads = [(1, 8, min(count, 4096), 8 * rng.randint(2, 16)) for count in (m, n)]
    heads = given(element, heads[0], *[(*heads[1][:3], heads[0][3])] * 2)
    return rng.choice(
        [
            Case("", product, given(element, (m, k), (k, n))),
            Case("", linear, given(rng.choice([element, "i8"]), (m, k), (n, k))),
            Case("", rms_norm, given(element, (m, n), (n,))),
            Case("", lambda x: x.sum(k % 2), given(element, (m, n))),
            Case("", lambda x: x.argmax(k % 2), given(element, (m, n))),
            Case("", lambda x: x.T, given(element, (m, n))),
            Case("", attend if m == n else attend_to_all, heads),
        ]
    )


@pytest.mark.long
@pytest.mark.parametrize("target", ["cuda:sm_90a", GPUS[1]])
def test_the_bundle_has_each_schedule_that_is_chosen(target):
    require_tools(target)
    small = [case for case in list_cases(16) if not case.peer]
    checked = set().union(*(list_schedules(case, target) for case in small))
    rng = random.Random(target)
    for _ in range(100):
        case = draw_case(rng)
        assert list_schedules(case, target) <= checked, case.inputs
