"""The operators that manage cores and ranks. As a script, it is one rank."""

import functools
import os
import sys
import threading

import ml_dtypes  # noqa: F401
import numpy as np
import pytest

from rlx.kernels import get_kernel, ops, registry

RANKS = 3
# Of all ranks' inputs, and this rank's number.
COLLECTIVES = {
    "all_reduce": lambda xs, _: sum(xs),
    "all_gather": lambda xs, _: np.concatenate(xs),
    "reduce_scatter": lambda xs, rank: np.split(sum(xs), RANKS)[rank],
    "broadcast": lambda xs, _: xs[1],
    "all_to_all": lambda xs, rank: np.concatenate([np.split(x, RANKS)[rank] for x in xs]),
}


def run_rank():
    rank = int(os.environ["OMPI_COMM_WORLD_RANK"])
    for name, oracle in COLLECTIVES.items():
        (spec,) = registry.get(f"communication.{name}")
        for dtype in spec.format_signature.supported_dtypes:
            for rows in (3 * RANKS, 0, RANKS):
                xs = np.random.default_rng(0).integers(-20, 20, (RANKS, rows, 5)).astype(dtype)
                y = getattr(ops.communication, name)(xs[rank], *[1] * (name == "broadcast"))
                np.testing.assert_array_equal(y, oracle(xs, rank), strict=True)
        print(f"{name} on {rank}", flush=True)
    with pytest.raises(ValueError, match=r"communication\.all_to_all: 3 ranks do not divide 4"):
        ops.communication.all_to_all(np.zeros(4, "f4"))


@functools.cache
def run_ranks():
    from ranks import mpirun

    done = mpirun(RANKS, sys.executable, __file__)
    assert done.returncode == 0, done.stderr
    return done.stdout


def check_queues(create):
    cores = os.sched_getaffinity(0)
    for given in [(0, 1), (1, -1), (len(cores), 1), (1.5, 1), (1, 1, "cuda:0"), (1, 1, 0)]:
        with pytest.raises(ValueError, match=r"spatial\.create_greenctx_stream_by_value"):
            create(*given)
    if len(cores) < 2:
        pytest.skip("two queues need two cores")
    first, second = create(1, len(cores) - 1)
    with first, second:
        a, b = (queue.submit(os.sched_getaffinity, 0).result() for queue in (first, second))
        assert (len(a), a | b, a & b) == (1, cores, set())
        order, gate = [], threading.Event()
        first.submit(gate.wait)
        done = [first.submit(order.append, i) for i in range(50)]
        # Neither queue waits for the other.
        second.submit(gate.set)
        assert done[-1].result(60) is None and order == list(range(50))
        x = np.linspace(-1, 1, 2**18, dtype="f4")
        assert (second.submit(ops.activation.relu, x).result() == np.maximum(x, 0)).all()
    assert os.sched_getaffinity(0) == cores


def check_resource(spec):
    if spec.name in COLLECTIVES:
        assert all(f"{spec.name} on {rank}" in run_ranks() for rank in range(RANKS))
    elif spec.name == "get_sm_available":
        assert get_kernel(spec.op)() == get_kernel(spec.op)("cpu") == len(os.sched_getaffinity(0))
    else:
        assert spec.name == "create_greenctx_stream_by_value", f"{spec.op} has no oracle case"
        check_queues(get_kernel(spec.op))


if __name__ == "__main__":
    run_rank()
