"""A tensor-parallel MLP: each rank has a part of the hidden layer, and one all-reduce joins them.

    source .venv/bin/activate    # after scripts/test, which installs JAX
    python examples/tensor-parallel/mlp.py out 2
    cd out && mpirun -n 2 rlx-run mlp.mlir --parameters=mlp.safetensors --input=@x.npy \\
        --expected_output=@y.npy
"""

from __future__ import annotations

import argparse
from pathlib import Path

import jax
import numpy as np
from jax.sharding import PartitionSpec as P
from safetensors.numpy import save_file

BATCH, WIDTH, HIDDEN = 32, 256, 1536


def mlp(x: jax.Array, up: jax.Array, down: jax.Array) -> jax.Array:
    return jax.nn.gelu(x @ up) @ down


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("folder", type=Path)
    parser.add_argument("ranks", type=int)
    args = parser.parse_args()
    jax.config.update("jax_num_cpu_devices", args.ranks)

    sharded = jax.shard_map(
        lambda *parts: jax.lax.psum(mlp(*parts), "rank"),
        mesh=jax.sharding.Mesh(np.array(jax.devices("cpu")), ("rank",)),
        in_specs=(P(), P(None, "rank"), P("rank", None)),
        out_specs=P(),
    )
    rng = np.random.default_rng(0)
    x = rng.standard_normal((BATCH, WIDTH), np.float32)
    up = rng.standard_normal((WIDTH, HIDDEN), np.float32) / np.float32(WIDTH**0.5)
    down = rng.standard_normal((HIDDEN, WIDTH), np.float32) / np.float32(HIDDEN**0.5)

    args.folder.mkdir(parents=True, exist_ok=True)
    (args.folder / "mlp.mlir").write_text(jax.jit(sharded).lower(x, up, down).as_text())
    save_file({"arg1": up, "arg2": down}, args.folder / "mlp.safetensors")
    np.save(args.folder / "x.npy", x)
    np.save(args.folder / "y.npy", jax.jit(mlp)(x, up, down))


if __name__ == "__main__":
    main()
