"""Between JAX's arrays and those of a program."""

from __future__ import annotations

import weakref
from collections.abc import Sequence
from typing import Any

import jax
import jax.extend.core
import numpy as np

from rlx._arrays import Array

# For each live result, by its id: its memory, and the view of that which JAX was given.
_lent: dict[int, tuple[Array, weakref.ref[Array]]] = {}

# Lending JAX an array takes 50 microseconds. This copies many small ones in a few each.
_copy_all = jax.jit(lambda arrays: arrays)
SMALL_BYTES, MANY = 8192, 8


def _is_key(dtype: Any) -> bool:
    """A random key crosses as its bits."""
    return not isinstance(dtype, np.dtype) and jax.numpy.issubdtype(dtype, jax.dtypes.prng_key)


def to_numpy(leaf: Any) -> Array:
    dtype = jax.typeof(leaf).dtype
    return np.asarray(jax.random.key_data(leaf)) if _is_key(dtype) else np.asarray(leaf, dtype)


def _to_jax(result: Array, aval: Any) -> Any:
    if _is_key(aval.dtype):
        return jax.random.wrap_key_data(jax.numpy.asarray(result), dtype=aval.dtype)
    if aval.dtype == jax.dtypes.float0:
        return np.zeros(aval.shape, aval.dtype)
    if aval.weak_type:
        convert = jax.extend.core.primitives.convert_element_type_p
        return convert.bind(
            jax.numpy.asarray(result), new_dtype=result.dtype, weak_type=True, sharding=None
        )
    if result.dtype.kind not in "biufc" or result.dtype.isbuiltin != 1 or not result.size:
        return jax.numpy.asarray(result)
    view = result.view()
    array = jax.dlpack.from_dlpack(view)
    _lent[id(array)] = result, weakref.ref(view)
    weakref.finalize(array, _lent.pop, id(array), None)
    return array


def give_results(results: Sequence[Array], avals: Sequence[Any]) -> list[Any]:
    small = {
        i: y
        for i, (y, aval) in enumerate(zip(results, avals, strict=True))
        if y.nbytes <= SMALL_BYTES and not aval.weak_type and y.dtype == aval.dtype
    }
    copied = _copy_all(small) if len(small) >= MANY else {}
    return [copied[i] if i in copied else _to_jax(y, avals[i]) for i, y in enumerate(results)]


def take_inputs(leaves: Sequence[Any], donated: Sequence[bool]) -> list[Array]:
    """Deletes the donated arrays. One is writable if it is ours, and nothing else shares it."""
    inputs, reclaimed = [], []
    for leaf, is_donated in zip(leaves, donated, strict=True):
        memory, lent = _lent.pop(id(leaf), (None, None)) if is_donated else (None, None)
        view = (to_numpy(leaf) if memory is None or leaf.is_deleted() else memory).view()
        view.flags.writeable = False
        inputs.append(view)
        if lent:
            reclaimed.append((view, lent))
    for leaf, is_donated in zip(leaves, donated, strict=True):
        if is_donated and isinstance(leaf, jax.Array) and not leaf.is_deleted():
            leaf.delete()
    for view, lent in reclaimed:
        view.flags.writeable = lent() is None
    return inputs
