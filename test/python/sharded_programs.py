"""Writes programs with collectives, and what JAX computes for them on four devices."""

import sys
from pathlib import Path

import jax
import jax.numpy as jnp
import numpy as np
from jax import lax
from jax.sharding import Mesh
from jax.sharding import PartitionSpec as P


def every_collective(x, k):
    ring = [(i, (i + 1) % 4) for i in range(4)]
    everywhere = ("b", "a")
    z = lax.complex(x, -2 * x)

    def step(carry, _):
        return lax.ppermute(carry, ("a", "b"), ring) + x, None

    return [
        lax.psum(x, "a"),
        lax.psum(x[:3, :1], everywhere),
        lax.pmax(k, "b"),
        lax.pmin(x, everywhere),
        lax.pmean(x, "b"),
        lax.all_gather(x, "b", axis=1, tiled=True),
        lax.all_gather(k > 0, everywhere)[1],
        lax.psum_scatter(x, "a", scatter_dimension=1, tiled=True),
        lax.psum_scatter(k, everywhere, tiled=True),
        lax.all_to_all(x, "b", 1, 0, tiled=True),
        lax.all_to_all(x, everywhere, 0, 1, tiled=True),
        lax.ppermute(x, "a", [(0, 1)]),
        lax.scan(step, x, length=3)[0],
        x + 10 * lax.axis_index("a") + lax.axis_index("b"),
        lax.psum(z, "b"),
        lax.all_gather(z, "a", tiled=True),
    ]


def make_programs():
    grid = Mesh(np.array(jax.devices()).reshape(2, 2), ("a", "b"))
    both = jax.shard_map(
        every_collective,
        mesh=grid,
        in_specs=(P("a", "b"), P(("b", "a"))),
        out_specs=P("b", "a"),
        check_vma=False,
    )

    def partly_manual(x, k):
        def inner(part):
            return jax.shard_map(
                lambda v: lax.psum(v, "b"), in_specs=P(None, "b"), out_specs=P(), axis_names={"b"}
            )(part * lax.axis_index("a"))

        outer = jax.shard_map(inner, mesh=grid, in_specs=P("a"), out_specs=P("a"), axis_names={"a"})
        return outer(jnp.sin(x)) + k.sum()

    def mapped(x, k):
        return jax.pmap(lambda v: v / lax.psum(v, "i"), "i")(jnp.exp(x).reshape(4, -1)), k

    return {"both": both, "partly_manual": partly_manual, "mapped": mapped}


if __name__ == "__main__":
    jax.config.update("jax_num_cpu_devices", 4)
    rng = np.random.default_rng(0)
    inputs = rng.standard_normal((8, 12), "f4"), rng.integers(-9, 9, (16, 2), "i4")
    folder = Path(sys.argv[1])
    np.savez(folder / "inputs", *inputs)
    for name, function in make_programs().items():
        lowered = jax.jit(function).lower(*inputs)
        (folder / f"{name}.pretty").write_text(lowered.as_text())
        generic = lowered.compiler_ir().operation.get_asm(print_generic_op_form=True)
        (folder / f"{name}.generic").write_text(generic)
        np.savez(folder / name, *jax.tree.leaves(lowered.compile()(*inputs)))
