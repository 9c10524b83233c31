"""`rlx.jax.train` and `rlx.torch.train` take the framework's own gradients."""

import copy
import sys

import jax
import jax.numpy as jnp
import numpy as np
import pytest
import torch
from torch import nn

from checkout import ROOT
from harness import random
from ranks import mpirun

X, Y = random((24, 6)), random((24, 3), seed=1)


@jax.custom_vjp
def quantize(x):
    return jnp.round(x)


quantize.defvjp(lambda x: (quantize(x), None), lambda _, gradient: (0.5 * gradient,))


def jax_loss(weights, x, y):
    hidden = quantize(3 * x @ weights["up"]) * jax.lax.stop_gradient(jnp.tanh(x @ weights["up"]))
    return jax.nn.softplus(hidden @ weights["down"][0] - y).mean()


def train_jax():
    import rlx

    weights = {"up": random((6, 5)), "down": [np.zeros((5, 3), "f4")], "unused": random(2)}
    trained, reports = rlx.jax.train(
        jax_loss, weights, (X, Y), batch=4, learning_rate=0.1, epochs=2
    )
    assert [report.samples for report in reports] == [24, 24]
    for rows in [*np.arange(24).reshape(3, 8)] * 2:
        gradients = jax.grad(jax_loss)(weights, X[rows], Y[rows])
        weights = jax.tree.map(lambda w, g: w - 0.1 * g, weights, gradients)
    jax.tree.map(lambda *pair: np.testing.assert_allclose(*pair, atol=1e-5), trained, weights)


class Reverse(torch.autograd.Function):
    @staticmethod
    def forward(_, x):
        return x.clone()

    @staticmethod
    def backward(_, gradient):
        return -0.5 * gradient


def torch_loss(model, x, y):
    hidden = model["up"](x)
    with torch.no_grad():
        gate = hidden.sigmoid()
    hidden = Reverse.apply(model["norm"](hidden)) * gate + hidden.detach()
    return (model["down"](hidden) - y * torch.tensor([1.0, 2, 3])).square().mean()


def train_torch():
    import rlx

    torch.manual_seed(0)
    layers = {"up": nn.Linear(6, 5), "down": nn.Linear(5, 3), "unused": nn.Linear(2, 2)}
    model = nn.ModuleDict(layers | {"norm": nn.BatchNorm1d(5)}).eval()
    model["up"].bias.requires_grad_(False)
    twin, data = copy.deepcopy(model), [torch.tensor(X), torch.tensor(Y)]
    settings = {"optimizer": "adamw", "weight_decay": 0.1, "learning_rate": 0.01, "epochs": 2}
    rlx.torch.train(model, torch_loss, data, batch=4, **settings)
    optimizer = torch.optim.AdamW(twin.parameters(), 0.01, weight_decay=0.1)
    for rows in [*torch.arange(24).view(3, 8)] * 2:
        optimizer.zero_grad()
        torch_loss(twin, data[0][rows], data[1][rows]).backward()
        optimizer.step()
    torch.testing.assert_close(model.state_dict(), twin.state_dict(), rtol=0, atol=1e-5)

    for layer, phrase in (nn.Dropout(), "no random numbers"), (nn.BatchNorm1d(3), "changes '1."):
        model = nn.Sequential(nn.Linear(6, 3), layer)
        with pytest.raises(rlx.Error, match=phrase):
            rlx.torch.train(model, lambda m, x: m(x).sum(), data[0], batch=4, learning_rate=1)


@pytest.mark.long
@pytest.mark.parametrize("name", ["train_jax", "train_torch"])
def test_on_two_ranks(name):
    program = f"import test_training_calls as own; own.{name}()"
    done = mpirun(2, sys.executable, "-c", program, cwd=ROOT / "test/python")
    assert done.returncode == 0, done.stderr
