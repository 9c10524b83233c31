"""What test_gpu_drivers.py runs in Python on the stand-in for CUDA. The argument is a name."""

import ctypes
import dataclasses
import functools
import itertools
import os
import sys
import tempfile
from concurrent.futures import ThreadPoolExecutor
from ctypes import byref, c_int32, c_size_t, c_uint8, c_uint16, c_uint64, c_void_p
from pathlib import Path

import ml_dtypes
import numpy as np

import rlx
from mesh_scenarios import RELU, refuses
from rlx.mesh import Control, Mesh

TARGET = "cuda:native"
SCENARIOS = {}
# By DLPack's code and bits.
DTYPES = {(2, 32): "f4", (0, 32): "i4", (4, 16): ml_dtypes.bfloat16, (6, 8): "?"}
X = np.arange(-6, 6, dtype="f4").reshape(3, 4)


def scenario(function):
    SCENARIOS[function.__name__] = function
    return function


class ManagedTensor(ctypes.Structure):
    _fields_ = (
        ("data", c_void_p),
        ("device", c_int32 * 2),
        ("ndim", c_int32),
        ("code", c_uint8),
        ("bits", c_uint8),
        ("lanes", c_uint16),
        ("shape", ctypes.POINTER(ctypes.c_int64)),
        ("strides", ctypes.POINTER(ctypes.c_int64)),
        ("offset", c_uint64),
        ("manager", c_void_p),
        ("deleter", c_void_p),
    )


def call_python(name, result, *arguments):
    types = [type(argument) for argument in arguments]
    return ctypes.PYFUNCTYPE(result, *types)((name, ctypes.pythonapi))(*arguments)


NAME = ctypes.c_char_p(b"dltensor")


class Gpu:
    """Another library that uses the GPU, on a stream of its own that it does not wait for."""

    def __enter__(self):
        self.library, self.stream, self.kept = ctypes.CDLL("libcuda.so.1"), c_void_p(), []
        self.context = c_void_p()
        self.call("cuDevicePrimaryCtxRetain", byref(self.context), 0)
        self.call("cuCtxPushCurrent_v2", self.context)
        self.call("cuStreamCreate", byref(self.stream), 1)
        return self

    def __exit__(self, *_):
        for address, _ in self.kept:
            self.call("cuMemFree_v2", address)
        self.call("cuStreamDestroy_v2", self.stream)

    def call(self, name, *arguments):
        assert getattr(self.library, name)(*arguments) == 0

    def put(self, values, offset=0, device=0, strides=None):
        address, size = c_uint64(), values.nbytes
        self.call("cuMemAlloc_v2", byref(address), c_size_t(size + offset))
        start, source = address.value + offset, c_void_p(values.ctypes.data)
        self.call("cuMemcpyHtoDAsync_v2", c_uint64(start), source, c_size_t(size), self.stream)
        code, bits = next(key for key, dtype in DTYPES.items() if values.dtype == dtype)
        extents = ctypes.c_int64 * values.ndim
        shape, strides = extents(*values.shape), strides and extents(*strides)
        tensor = ManagedTensor(start, (2, device), values.ndim, code, bits, 1, shape, strides)
        self.kept.append((address, (values, tensor)))
        return GpuArray(tensor, self)

    def get(self, array):
        assert tuple(array.__dlpack_device__()) == (2, 0)
        capsule = ctypes.py_object(array.__dlpack__(stream=self.stream.value))
        tensor = ManagedTensor.from_address(
            call_python("PyCapsule_GetPointer", c_void_p, capsule, NAME)
        )
        values = np.empty(tensor.shape[: tensor.ndim], DTYPES[tensor.code, tensor.bits])
        to, start = c_void_p(values.ctypes.data), c_uint64(tensor.data + tensor.offset)
        self.call("cuMemcpyDtoHAsync_v2", to, start, c_size_t(values.nbytes), self.stream)
        self.call("cuStreamSynchronize", self.stream)
        return values


@dataclasses.dataclass
class GpuArray:
    tensor: ManagedTensor
    gpu: Gpu

    def __dlpack_device__(self):
        return tuple(self.tensor.device)

    def __dlpack__(self, stream=None, **_):
        event = c_void_p()
        # Any thread may ask.
        self.gpu.call("cuCtxPushCurrent_v2", self.gpu.context)
        self.gpu.call("cuEventCreate", byref(event), 2)
        self.gpu.call("cuEventRecord", event, self.gpu.stream)
        self.gpu.call("cuStreamWaitEvent", c_void_p(stream), event, 0)
        self.gpu.call("cuEventDestroy_v2", event)
        self.gpu.call("cuCtxPopCurrent_v2", byref(c_void_p()))
        address = c_void_p(ctypes.addressof(self.tensor))
        return call_python("PyCapsule_New", ctypes.py_object, address, NAME, c_void_p())


def count_calls(part):
    return Path(os.environ["STAND_IN_LOG"]).read_text().count(part)


@scenario
def arrays_stay_on_the_gpu():
    double = rlx.compile(lambda x: x[0] + x[0], target=TARGET)
    with Gpu() as gpu:
        results = [gpu.put(X)]
        for _ in range(4):
            results.append(double.apply(results[-1:]))
        assert (count_calls("HtoD"), count_calls("DtoH")) == (1, 0)
        for power, result in enumerate(results):
            assert (gpu.get(result) == X * 2**power).all()
        assert (double.apply([X]) == 2 * X).all()
        assert (gpu.get(double.apply([gpu.put(X, offset=4)])) == 2 * X).all()
        for dtype in DTYPES.values():
            values = X.astype(dtype)
            turned = gpu.get(rlx.compile(lambda x: x[0].T, target=TARGET).apply([gpu.put(values)]))
            assert turned.dtype == values.dtype and (turned == values.T).all()


@scenario
def a_result_outlasts_the_work_that_reads_it():
    double = rlx.compile(lambda x: x[0] + x[0], target=TARGET)
    with Gpu() as gpu:
        for stream, following in itertools.product([gpu.stream.value, None], [X, gpu.put(X)]):
            capsule = double.apply([gpu.put(X * 3)]).__dlpack__(stream=stream)
            address = call_python("PyCapsule_GetPointer", c_void_p, ctypes.py_object(capsule), NAME)
            got, start = np.empty_like(X), c_uint64(ManagedTensor.from_address(address).data)
            to, size = c_void_p(got.ctypes.data), c_size_t(got.nbytes)
            gpu.call("cuMemcpyDtoHAsync_v2", to, start, size, gpu.stream)
            del capsule
            double.apply([following])
            gpu.call("cuStreamSynchronize", gpu.stream)
            assert (got == X * 6).all()


@scenario
def one_thread_records_while_another_calls():
    def chain(x):
        return functools.reduce(lambda y, _: (y @ y.T) @ y, range(30), x[0]).sum()

    long, short = (rlx.compile(f, target=TARGET) for f in (chain, lambda x: -x[0]))
    with Gpu() as gpu, ThreadPoolExecutor(1) as pool:
        a, b, c = (gpu.put(X * 0.01) for _ in range(3))
        recording = pool.submit(lambda: [long.apply([x]) is None for x in [a, a, a, b, b, b] * 5])
        while not recording.done():
            assert (gpu.get(short.apply([c])) == X * -0.01).all()
        recording.result()
    assert count_calls("BeginCapture") >= 10


@scenario
def an_input_may_be_the_one_that_is_donated():
    graph = rlx.compile(lambda x: x[0] + x[1].T.reshape(3, 4), donate={0: 0}, target=TARGET)
    with Gpu() as gpu:
        assert (gpu.get(graph.apply([gpu.put(X)] * 2)) == X + X.T.reshape(3, 4)).all()


@scenario
def a_state_stays_on_the_gpu():
    import torch

    class Total(torch.nn.Module):
        def __init__(self):
            super().__init__()
            self.register_buffer("total", torch.ones(3, 4))

        def forward(self, x):
            return self.total.add_(x).sum()

    with tempfile.TemporaryDirectory() as folder:
        rlx.torch.export(Total(), (torch.zeros(3, 4),), f"{folder}/m.rlx", target=TARGET)
        state = rlx.load(f"{folder}/m.rlx").new_state()
    state(X)
    before = count_calls("HtoD"), count_calls("DtoH")
    assert [state(X) for _ in range(3)] == [12 + X.sum() * i for i in (2, 3, 4)]
    assert (count_calls("HtoD"), count_calls("DtoH")) == (before[0] + 3, before[1] + 3)


@scenario
def weights_are_uploaded_once_or_not_at_all():
    text = """func.func @main(%x: tensor<3x4xf32>) -> tensor<3x4xf32> {
      %w = rlx.param "w" : tensor<3x4xf32>
      %y = rlx.binary mul %x, %w : tensor<3x4xf32>, tensor<3x4xf32> -> tensor<3x4xf32>
      return %y : tensor<3x4xf32>
    }"""
    with Gpu() as gpu, tempfile.NamedTemporaryFile("w", suffix=".mlir") as file:
        Path(file.name).write_text(text)
        for weight, uploads in (X + 1, 1), (gpu.put(X + 1), 0):
            before = count_calls("HtoD")
            program = rlx.load(file.name, parameters={"w": weight}, target=TARGET)
            assert all((program(X * i) == X * i * (X + 1)).all() for i in range(5))
            assert count_calls("HtoD") - before == uploads + 5


@scenario
def a_donated_array_is_updated_in_place():
    def set_row(x):
        return rlx.ops.update_slice(x[0], x[1], offsets=[1, 1])

    graph = rlx.compile(set_row, donate={0: 0}, target=TARGET)
    with Gpu() as gpu:
        for offset in 0, 4:
            cache, expected = gpu.put(X, offset), X.copy()
            expected[1, 1:3] = 7
            result = graph.apply([cache, np.full((1, 2), 7, "f4")])
            assert (gpu.get(result) == expected).all() and (gpu.get(cache) == expected).all()


@scenario
def arrays_in_the_wrong_place_are_refused():
    on_gpu, on_cpu = (rlx.compile(lambda x: -x[0], target=t) for t in (TARGET, "cpu"))
    with Gpu() as gpu:
        refuses(lambda: on_cpu.apply([gpu.put(X)]), "is on cuda", "compiled for 'cpu'")
        refuses(lambda: on_gpu.apply([gpu.put(X, device=1)]), "GPU 1")
        refuses(lambda: on_gpu.apply([gpu.put(X, strides=(1, 3))]), "row-major")
        captured = gpu.put(X)
        refuses(lambda: rlx.compile(lambda x: x[0] + captured).apply([X]), "memory")


@scenario
def torch_compiles_for_the_device_of_its_tensors():
    """PyTorch's own CUDA code does not run on the stand-in, and so the tensors are fake."""
    import torch
    from torch._subclasses import FakeTensorMode
    from torch.fx.experimental.proxy_tensor import make_fx

    from rlx import _program
    from rlx.torch._graph import CompiledGraph

    def trace(device):
        with FakeTensorMode():
            x = torch.empty(3, 4, device=device)
            return make_fx(lambda x: [x * torch.arange(4, device=x.device)])(x)

    (part,) = CompiledGraph(trace("cuda:0"), ()).parts
    program = _program.load_artifact(part.compile(), _program.make_loader())
    with Gpu() as gpu:
        assert (gpu.get(program.run([gpu.put(X)])[0]) == X * np.arange(4)).all()
    refuses(lambda: CompiledGraph(trace("meta"), (), may_fall_back=False), "the device meta")


def on_a_mesh():
    with Mesh() as mesh:
        if mesh.rank == 1:
            assert mesh.serve_worker(Control.steps(1)).device == "cuda"
            return
        assert mesh.collect_caps()[0].devices == ["cpu", "cuda"]
        mesh.ship(1, dataclasses.replace(RELU, device="cuda"))
        mesh.send(X[1:2])
        assert (mesh.receive()["y"] == X[1:2].clip(0)).all()


if __name__ == "__main__":
    globals()[sys.argv[1]]()
