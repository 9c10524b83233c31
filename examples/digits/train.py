"""Trains net.py on scikit-learn's digits, which E. Alpaydin and C. Kaynak collected.

    source .venv/bin/activate    # after scripts/test, which installs JAX and scikit-learn
    mpirun -n 2 python examples/digits/train.py out

JAX only prints the forward model. `rlx-run --train=out/job.json` runs the same job without Python.
"""

from __future__ import annotations

import argparse
import json
from pathlib import Path

import numpy as np
from safetensors.numpy import load_file, save_file

import rlx
from rlx.mesh import Mesh, Progress, train
from start import make_weights

BATCH, EPOCHS = 16, 30


def write_job(folder: Path) -> None:
    import jax
    from sklearn.datasets import load_digits

    import net

    digits = load_digits()
    order = np.random.default_rng(0).permutation(len(digits.images))
    images = (digits.images[order, None] / 16).astype(np.float32)
    labels = digits.target[order].astype(np.int32)
    cut = len(order) * 4 // 5
    save_file({"images": images[:cut], "labels": labels[:cut]}, folder / "train.safetensors")
    save_file({"images": images[cut:], "labels": labels[cut:]}, folder / "test.safetensors")

    weights = make_weights()
    save_file(weights, folder / "start.safetensors")
    programs = {
        "loss": jax.jit(net.loss).lower(images[:BATCH], labels[:BATCH], weights),
        "classify": jax.jit(net.classify).lower(images[cut:], weights),
    }
    for name, program in programs.items():
        # JAX names each argument by its location, here as `weights['conv1']`.
        text = program.as_text(debug_info=True)
        for key in weights:
            text = text.replace(f"\"weights['{key}']\"", f'"{key}"')
        (folder / f"{name}.mlir").write_text(text)

    job = {
        "version": 1,
        "module": "loss.mlir",
        "parameters": "start.safetensors",
        "data": [
            {"input": name, "uri": f"safetensors://train.safetensors#{name}"}
            for name in ("images", "labels")
        ],
        "optimizer": "adamw",
        "weight_decay": 0.01,
        "learning_rate": np.geomspace(5e-3, 2e-4, EPOCHS).tolist(),
        "shuffle_seed": 0,
        "output": "trained.safetensors",
    }
    (folder / "job.json").write_text(json.dumps(job, indent=2))


def evaluate(folder: Path, history: list[Progress]) -> None:
    from matplotlib.figure import Figure

    test = load_file(folder / "test.safetensors")
    classify = rlx.load(folder / "classify.mlir", parameters=folder / "trained.safetensors")
    accuracy = np.mean(classify(test["images"]).argmax(1) == test["labels"])
    print(f"{accuracy:.1%} of {len(test['labels'])} held-out digits are right")

    figure = Figure((5, 3), layout="constrained")
    axes = figure.subplots(subplot_kw={"xlabel": "step", "ylabel": "training loss"})
    axes.semilogy([point.step for point in history], [point.loss for point in history])
    figure.savefig(folder / "loss.png")


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("folder", type=Path)
    folder = parser.parse_args().folder
    history: list[Progress] = []

    def note(now: Progress) -> None:
        history.append(now)
        print(f"epoch {now.epoch}: loss {now.loss:.4f}, {now.samples_per_second:.0f} samples/s")

    with Mesh() as mesh:
        is_first = mesh.rank == 0
        if is_first:
            folder.mkdir(parents=True, exist_ok=True)
            write_job(folder)
        train(folder / "job.json", mesh, on_progress=note if is_first else None, threads=1)
    if is_first:
        evaluate(folder, history)


if __name__ == "__main__":
    main()
