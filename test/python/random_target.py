"""A target file with a random part of the ops."""

import random

from checkout import OPS, PRIMITIVES

CONSTRAINTS = {
    "unary": ["kinds: [neg, abs, exp, erf, tanh, sqrt, log, round, tan]"],
    "reduce": ["axis: last", "kinds: [sum, max, min, prod], axis: last"],
    "dot_general": ["max_rank: 2"],
    "pad": ["kinds: [constant]"],
    "attention": ["kinds: [none]"],
    "softmax": ["types: [f32]"],
}


class RandomTarget:
    def __init__(self, seed, primitive_share=1.0):
        rng = random.Random(seed)
        share = rng.choice([0, 0.2, 0.5, 0.8])
        self.ops = [
            op for op in OPS if rng.random() < (primitive_share if op in PRIMITIVES else share)
        ]
        self.entries = [
            f"{op}: {{{rng.choice(CONSTRAINTS[op])}}}"
            if op in CONSTRAINTS and rng.random() < 0.35
            else op
            for op in self.ops
        ]
        lines = [
            "name: random",
            f"reduce_last_axis_only: {rng.random() < 0.3}",
            f"dispatch: {'force_common' if rng.random() < 0.2 else 'prefer_native'}",
            "ops:",
            *(f"  - {entry}" for entry in self.entries),
        ]
        self.text = "\n".join(lines) + "\n"
