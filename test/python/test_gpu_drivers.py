"""The runtime's CUDA and HIP code, on stand-ins for the drivers."""

import contextlib
import ctypes
import sys
from pathlib import Path

import jax
import jax.numpy as jnp
import numpy as np
import pytest

import ranks
from gpu_scenarios import SCENARIOS
from harness import BF16, BIN, GPUS, assert_close, random, tool
from stand_in import get_environment, run_on

CUDA = GPUS[0]
on_each_gpu = pytest.mark.parametrize("target", GPUS)


class Job:
    """A function of JAX, compiled."""

    def __init__(self, folder, target, function, *inputs):
        get_environment(target)
        self.target, self.output = target, folder / "out.npy"
        self.expected = function(*map(jnp.asarray, inputs))
        self.source, self.artifact = folder / "m.mlir", folder / "m.rlx"
        self.source.write_text(jax.jit(function).lower(*inputs).as_text())
        done = tool("rlx-compile", self.source, f"--target={target}", "-o", self.artifact)
        assert done.returncode == 0, done.stderr
        self.flags = [f"--output=@{self.output}"]
        for i, value in enumerate(inputs):
            np.save(folder / f"{i}.npy", value)
            self.flags.append(f"--input=@{folder}/{i}.npy")

    def run(self, *flags, program=None, **settings):
        self.output.unlink(missing_ok=True)
        command = [BIN / "rlx-run", program or self.artifact, *self.flags, *flags]
        return run_on(self.target, *command, **settings)

    def check(self, *flags, **settings):
        done = self.run(*flags, **settings)
        assert done.returncode == 0, done.stderr
        result = np.load(self.output)
        assert_close(result.view(BF16) if result.dtype == "V2" else result, self.expected)
        return done

    def get_error(self, *flags, **settings):
        done = self.run(*flags, **settings)
        assert (done.returncode, self.output.exists()) == (1, False), done.stderr
        return done.stderr


@pytest.fixture
def layer(tmp_path, target):
    x, w = random((5, 24)), random((24, 9))
    return Job(tmp_path, target, lambda x, w: jax.nn.softmax(x @ w), x, w)


def count(done, *endings):
    return sum(n for name, n in done.calls.items() if name.endswith(endings))


@on_each_gpu
def test_repeated_calls_replay_a_graph_and_allocate_nothing(layer):
    once, often = layer.check(), layer.check("--benchmark")
    assert count(once, "GraphLaunch") == 0
    assert count(often, "GraphLaunch") >= 9
    assert count(often, "LaunchKernel") == 2 * count(once, "LaunchKernel")
    assert count(often, "MemAlloc", "Malloc") == count(once, "MemAlloc", "Malloc") > 0


@on_each_gpu
def test_a_copy_to_the_host_is_announced(tmp_path, target):
    def shrink(x):
        return jax.lax.while_loop(lambda y: y.max() > 0.1, lambda y: y / 2, x)

    done = Job(tmp_path, target, shrink, random((40,))).check("--benchmark")
    assert "m.mlir:" in done.stderr and "copies to the host" in done.stderr
    assert count(done, "GraphLaunch") == 0


@pytest.mark.parametrize("target", [CUDA])
def test_no_driver(layer):
    with contextlib.suppress(OSError):
        ctypes.CDLL("libcuda.so.1")
        pytest.skip("this host has a CUDA driver")
    done = tool("rlx-run", layer.artifact, *layer.flags)
    assert done.returncode == 1
    assert "there is no CUDA driver" in done.stderr and "emulated" in done.stderr


@on_each_gpu
def test_no_device_and_no_memory(layer, target):
    assert "device is detected" in layer.get_error(chip="")
    native = f"--target={target[:4]}:native"
    assert "device is detected" in layer.get_error(native, program=layer.source, chip="")
    assert "out of GPU memory: cannot allocate" in layer.get_error(memory=600)


@pytest.mark.parametrize(("target", "chip"), [*zip(GPUS, ["sm_86", "gfx1100"], strict=True)])
def test_another_chip(layer, target, chip):
    error = layer.get_error(chip=chip)
    assert f"compiled for {target[5:]}" in error and f"the GPU is {chip}" in error
    layer.check(f"--target={target[:4]}:native", program=layer.source, chip=chip)


@pytest.mark.parametrize("target", [CUDA])
def test_later_and_earlier_nvidia_chips(layer):
    layer.check(chip="sm_120")
    layer.check("--target=cuda:native", program=layer.source, chip="sm_120")
    error = layer.get_error("--target=cuda:native", program=layer.source, chip="sm_75")
    assert "unknown GPU 'cuda:sm_75'" in error


def test_a_target_for_one_chip_alone(tmp_path):
    job = Job(tmp_path, "cuda:sm_90a", jnp.matmul, random((8, 16), "f2"), random((16, 8), "f2"))
    assert count(job.check(chip="sm_90"), "FuncSetAttribute") == 1
    assert "runs only on sm_90, but the GPU is sm_120" in job.get_error(chip="sm_120")


@on_each_gpu
def test_every_status_is_checked(layer):
    """Only what frees may fail unnoticed, and then the values are right."""
    for name in dict.fromkeys(layer.check("--benchmark").names):
        if name == "gpu0":
            continue
        if any(word in name for word in ("Destroy", "Free", "Release", "Unload")):
            layer.check("--benchmark", fail=name)
        else:
            done = layer.run("--benchmark", fail=name)
            assert done.returncode == 1 and f"{name} failed: unspecified" in done.stderr


PRODUCTS = {
    "plain": (lambda x, y: x @ y, (5, 7), (7, 6)),
    "narrow": (lambda x, y: x @ y, (5, 7), (7, 3)),
    "transposed_rhs": (lambda x, y: x @ y.T, (5, 7), (6, 7)),
    "transposed_lhs": (lambda x, y: x.T @ y, (7, 5), (7, 3)),
    "batched": (lambda x, y: x @ y, (2, 3, 5, 7), (2, 3, 7, 4)),
    "shared_rhs": (lambda x, y: x @ y, (2, 5, 7), (7, 3)),
    "sliced": (lambda x, y: x[1:, 2:9] @ y[:, :3], (6, 10), (7, 5)),
}


@pytest.mark.parametrize(
    ("name", "dtype"),
    [(name, "f4") for name in PRODUCTS] + [("plain", "f2"), ("batched", "bfloat16")],
)
def test_cublas_is_forced_either_way(tmp_path, name, dtype):
    function, *shapes = PRODUCTS[name]
    job = Job(tmp_path, CUDA, function, *(random(shape, dtype) for shape in shapes))
    assert count(job.check(env={"RLX_BLAS": "always"}), "BatchedEx") == 1
    assert count(job.check(env={"RLX_BLAS": "never"}), "BatchedEx") == 0


def test_cublas_takes_only_large_plain_products(tmp_path):
    small = Job(tmp_path, CUDA, jnp.matmul, random((5, 7)), random((7, 3)))
    assert count(small.check(), "BatchedEx") == 0
    assert count(small.check("--benchmark", env={"RLX_BLAS": "always"}), "BatchedEx") == 2
    assert "RLX_BLAS is 'some'" in small.get_error(env={"RLX_BLAS": "some"})
    error = small.get_error(env={"RLX_BLAS": "always"}, fail="cublasCreate_v2")
    assert "RLX_BLAS is 'always', but cublasCreate" in error

    x = random((256, 256))
    large = Job(tmp_path, CUDA, jnp.matmul, x, x)
    assert "BatchedEx failed" in large.get_error(fail="cublasGemmStridedBatchedEx")
    assert count(large.check(fail="cublasCreate_v2"), "LaunchKernel") == 1
    fused = Job(tmp_path, CUDA, lambda x, y: jnp.tanh(x @ y), x[:5, :7], x[:7, :3])
    assert count(fused.check(env={"RLX_BLAS": "always"}), "BatchedEx") == 0


@pytest.mark.parametrize("name", SCENARIOS)
def test_python(name):
    done = run_on(CUDA, sys.executable, Path(__file__).with_name("gpu_scenarios.py"), name)
    assert done.returncode == 0, done.stderr


def test_workers_advertise_their_gpus_and_run_on_them():
    script = Path(__file__).with_name("gpu_scenarios.py")
    done = ranks.mpirun(2, sys.executable, script, "on_a_mesh", env=get_environment(CUDA))
    assert done.returncode == 0, done.stderr


@on_each_gpu
def test_a_pipeline_on_gpus(tmp_path, target):
    def network(x, v, w):
        return jnp.tanh(x @ v) @ w

    inputs = [random((4, 32)), random((32, 32)), random((32, 32), seed=1)]
    text, flags = jax.jit(network).lower(*inputs).as_text(), ["--pipeline", f"--target={target}"]
    env = get_environment(target, log=tmp_path / "log")
    (result,), _ = ranks.run_on(2, tmp_path, text, inputs, flags=flags, env=env)
    assert_close(result, network(*inputs))
    assert "LaunchKernel" in (tmp_path / "log").read_text()


@on_each_gpu
def test_the_choice_of_a_gpu(layer):
    assert {"gpu2"} == {x for x in layer.check("--gpu=2", gpus=3).names if x.startswith("gpu")}
    assert "there is no GPU 3: 3 are visible" in layer.get_error("--gpu=3", gpus=3)


@on_each_gpu
def test_ranks_take_the_gpus_of_their_host_in_turn(layer, target, tmp_path):
    command = f'STAND_IN_LOG={tmp_path}/log$OMPI_COMM_WORLD_RANK exec "$@"'
    given = BIN / "rlx-run", layer.artifact, *layer.flags[1:]
    done = ranks.mpirun(3, "sh", "-c", command, "sh", *given, env=get_environment(target, gpus=2))
    assert done.returncode == 0, done.stderr
    for rank in range(3):
        calls = (tmp_path / f"log{rank}").read_text().split()
        assert [x for x in calls if x.startswith("gpu")] == [f"gpu{rank % 2}"]


@on_each_gpu
def test_nothing_waits_for_the_whole_gpu(layer):
    assert count(layer.check("--benchmark"), "CtxSynchronize", "DeviceSynchronize") == 0
