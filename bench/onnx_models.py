"""Times published ONNX models in `rlx.onnx.InferenceSession` beside ONNX Runtime's."""

from __future__ import annotations

import functools
import os
import statistics
import time
from collections.abc import Callable
from pathlib import Path
from typing import Any

import numpy as np

import rlx
from timing import divide, print_header, print_row, take_rounds, time_calls

MINILM, VOICE = "Xenova/all-MiniLM-L6-v2", "en/en_US/ljspeech/medium/en_US-ljspeech-medium.onnx"


def list_models() -> dict[str, tuple[str, str, dict[str, Any]]]:
    ids = np.random.default_rng(0).integers(1000, 30000, (1, 128))
    text = {"input_ids": ids, "attention_mask": 0 * ids + 1, "token_type_ids": 0 * ids}
    speech = {"input": ids[:, :60] % 100, "input_lengths": np.array([60])}
    speech["scales"] = np.array([0, 1, 0], np.float32)
    return {
        "MiniLM-L6": (MINILM, "onnx/model.onnx", text),
        "MiniLM-L6, quantized": (MINILM, "onnx/model_quantized.onnx", text),
        "Piper": ("rhasspy/piper-voices", VOICE, speech),
    }


def take_turn(call: Callable[[], object]) -> float:
    milliseconds = time_calls(call, 2, seconds=0.3, warm_up=0.05)
    # Its idle threads may still spin, and would slow the next engine.
    time.sleep(0.1)
    return milliseconds


def bench_onnx(_: Path, rounds: int) -> None:
    import onnxruntime
    from huggingface_hub import hf_hub_download

    options, plain = onnxruntime.SessionOptions(), onnxruntime.SessionOptions()
    options.intra_op_num_threads = len(os.sched_getaffinity(0))
    plain.graph_optimization_level = onnxruntime.GraphOptimizationLevel.ORT_DISABLE_ALL
    titles = ["RLX ms", "ONNX Runtime ms", "speed ratio", "first call s"]
    print_header("ONNX", *titles, "RLX's difference", "its own")
    for name, (repository, file, feed) in list_models().items():
        path = hf_hub_download(repository, file)
        expected = onnxruntime.InferenceSession(path, plain).run(None, feed)[0]
        kinds = rlx.onnx.InferenceSession, onnxruntime.InferenceSession
        calls = [functools.partial(kind(path, options).run, None, feed) for kind in kinds]
        start = time.perf_counter()
        results = [calls[0]()[0]]
        seconds = time.perf_counter() - start
        results.append(calls[1]()[0])
        errors = (np.linalg.norm(y - expected) / np.linalg.norm(expected) for y in results)
        ours, theirs = take_rounds([functools.partial(take_turn, f) for f in calls], rounds, 15)
        times = (f"{statistics.median(each):.4g}" for each in (ours, theirs))
        print_row(
            name, *times, divide(theirs, ours), f"{seconds:.0f}", *(f"{e:.0e}" for e in errors)
        )
