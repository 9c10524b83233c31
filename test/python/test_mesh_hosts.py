"""Jobs on three separate hosts, whose links may fail. `--link-faults=100` runs all the faults."""

import contextlib
import json
import random as seeded
import re
import shutil
import subprocess
import time
from collections import Counter
from concurrent.futures import ThreadPoolExecutor

import jax
import jax.numpy as jnp
import numpy as np
import pytest
from safetensors.numpy import load_file, save_file

from harness import BIN, assert_close, random
from hosts import Hosts
from ranks import TRANSPORTS, rlx_run
from test_mesh_pipeline import FAULTS, WITH_BOARD

TIMEOUT, CALLS = 4, 40
X = random((64, 64))
WEIGHTS = {f"arg{i}": random((64, 64), seed=i) / 8 for i in range(1, 7)}
SUM = """%s{0} = "stablehlo.all_reduce"(%y{0}) ({{ ^bb0(%a: tensor<f32>, %b: tensor<f32>):
    %c = stablehlo.add %a, %b : tensor<f32>
    stablehlo.return %c : tensor<f32> }}) {{replica_groups = dense<[[0, 1, 2]]> : tensor<1x3xi64>}}
    : (!t) -> !t
  %y{1} = rlx.unary tanh %s{0} : !t
"""
SUMS = f"""!t = tensor<64x64xf32>
module attributes {{mhlo.num_replicas = 3 : i32}} {{ func.func @main(%y0: !t) -> !t {{
  {"".join(SUM.format(i, i + 1) for i in range(CALLS))}
  return %y{CALLS} : !t
}} }}"""


def network(x, *weights):
    for w in weights:
        x = x + jnp.tanh(x @ w)
    return x


def write_pipeline(folder, transport):
    (folder / "m.mlir").write_text(jax.jit(network).lower(X, *WEIGHTS.values()).as_text())
    save_file(WEIGHTS, folder / "shared.safetensors")
    flags = ["m.mlir", "--pipeline", "--parameters=shared.safetensors", f"--transport={transport}"]
    for call in range(CALLS):
        np.save(folder / f"in{call}.npy", X * call / CALLS)
        flags += [f"--input=@in{call}.npy", f"--output=@out{call}.npy"]
    return flags


def write_board(folder):
    (folder / "m.mlir").write_text(WITH_BOARD)
    flags = ["m.mlir", "--pipeline", "--cuts=1", f"--kernels={FAULTS}", f"--board=2:{FAULTS}"]
    return flags + [x for i in range(400) for x in (f"--input=4xf32={i}", f"--output=@out{i}.npy")]


def write_collectives(folder):
    (folder / "m.mlir").write_text(SUMS)
    np.save(folder / "in.npy", X)
    return ["m.mlir", "--input=@in.npy", "--output=@out.npy"]


def write_training(folder):
    text = jax.jit(lambda *given: jnp.square(network(*given)).mean())
    (folder / "m.mlir").write_text(text.lower(X[:4], *WEIGHTS.values()).as_text())
    save_file(WEIGHTS, folder / "start.safetensors")
    X.tofile(folder / "x.bin")
    job = {"module": "m.mlir", "parameters": "start.safetensors", "output": "out.safetensors"}
    job |= {"data": [{"input": "arg0", "uri": "file://x.bin"}], "push_data": True}
    (folder / "job.json").write_text(json.dumps(job | {"learning_rate": [0.01] * 4}))
    return ["--train=job.json"]


JOBS = {name: lambda folder, name=name: write_pipeline(folder, name) for name in TRANSPORTS}
JOBS |= {"board": write_board, "collectives": write_collectives, "training": write_training}


def read_results(folder):
    results = {path.name: np.load(path) for path in folder.glob("out*.npy")}
    for path in folder.glob("out.safetensors"):
        results |= load_file(path)
    return results


class Job:
    """What it gives on one host, and how many bytes cross each link on three."""

    def __init__(self, name, root):
        self.source, alone = root / "source", root / "alone"
        self.source.mkdir()
        self.flags = JOBS[name](self.source)
        done = rlx_run(3, *self.flags, cwd=shutil.copytree(self.source, alone))
        assert done.returncode == 0, done.stderr
        self.expected = read_results(alone)
        with Hosts(root / "clean") as hosts:
            assert self.start(hosts, 120).wait(200) == 0, hosts.read_log()
            self.results, self.log = read_results(hosts.folders[0]), hosts.read_log()
            self.traffic = [hosts.count_bytes(host) for host in range(3)]

    def start(self, hosts, timeout):
        """Only the first host has the inputs, and a training job's files."""
        shutil.copytree(self.source, hosts.folders[0], dirs_exist_ok=True)
        for path in () if "--train=job.json" in self.flags else self.source.glob("[ms]*"):
            for folder in hosts.folders[1:]:
                shutil.copy(path, folder)
        return hosts.start(BIN / "rlx-run", *self.flags, f"--timeout={timeout}")

    def check(self, results):
        assert self.expected and results.keys() == self.expected.keys()
        for name, expected in self.expected.items():
            assert_close(results[name], expected)


@pytest.fixture(scope="module")
def jobs(tmp_path_factory):
    return {name: Job(name, tmp_path_factory.mktemp(name)) for name in JOBS}


def inject_fault(seed, jobs, root):
    """Gives the kind of the fault, and whether the job has come through."""
    rng = seeded.Random(seed)
    kind = ["cut", "slow", "lossy", "outage"][seed % 4]
    job, host = jobs[name := rng.choice(list(jobs))], rng.randrange(3)
    with Hosts(root / str(seed)) as hosts:
        process, when = job.start(hosts, TIMEOUT), rng.uniform(0.3, 0.7) * job.traffic[host]
        while hosts.count_bytes(host) < when and process.poll() is None:
            pass
        if kind in ("cut", "outage"):
            hosts.set_link(host, "down")
        else:
            hosts.throttle(host, rng.choice([2, 8, 30]), 6000 if kind == "lossy" else 1 << 20)
        if kind == "outage":
            time.sleep(rng.uniform(0.1, 2 * TIMEOUT))
            hosts.set_link(host, "up")
        # A slow link may carry all that is left. mpirun itself would wait for a host that is gone.
        deadline = time.monotonic() + 2 * TIMEOUT + (5 if kind == "cut" else 60)
        while hosts.is_running("rlx-run"):
            assert time.monotonic() < deadline, f"seed {seed}: {hosts.read_log()}"
            time.sleep(0.1)
        with contextlib.suppress(subprocess.TimeoutExpired):
            process.wait(1)
        said, results = hosts.read_log(), read_results(hosts.folders[0])
    case = f"seed {seed}, {name}, {kind} at host {host}: {said}"
    if process.returncode == 0 or results:
        job.check(results)
    else:
        blamed = re.findall(r"rank (\d)(?:, which does not answer| has not answered)", said)
        # To the first host, it is the others that are gone.
        assert blamed and (host == 0 or str(host) in blamed), case
    return kind, bool(results)


def test_three_hosts(jobs, tmp_path, request):
    for job in jobs.values():
        job.check(job.results)
        assert min(job.traffic) > 100_000
    assert "all ranks fall back to messages" in jobs["direct"].log
    assert_close(jobs["direct"].expected["out20.npy"], network(X / 2, *WEIGHTS.values()))
    assert_close(jobs["board"].expected["out7.npy"], np.full(4, -14, "f4"))

    seeds = range(request.config.getoption("link_faults"))
    with ThreadPoolExecutor(2) as pool:
        endings = list(pool.map(lambda seed: inject_fault(seed, jobs, tmp_path), seeds))
    print(Counter(endings))
    assert ("cut", False) in endings
