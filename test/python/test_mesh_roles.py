"""Roles, placement, serving and direct channels, under mpirun."""

import json
import os
import subprocess
import sys
from pathlib import Path

import pytest

from harness import BIN
from mesh_scenarios import SCENARIOS
from ranks import TRANSPORTS, mpirun

SCRIPT = Path(__file__).with_name("mesh_scenarios.py")
LOST = "a_deadline_names_the_rank_that_holds_all_up"
ON_BOTH = {"m1", "m2", "board_fails", "weights_names_and_sizes", "a_stop_is_a_clean_exit"}
ON_BOTH |= {"unread_activations_do_not_block_the_end", "a_pipeline_with_a_loopback_board"}
ON_BOTH |= {"an_idle_pipeline_outlives_its_timeout"}
CASES = [(n, t) for n in SCENARIOS for t in TRANSPORTS if t == "messages" or n in ON_BOTH]


@pytest.mark.parametrize(("name", "transport"), CASES)
def test_scenario(name, transport, tmp_path):
    done = mpirun(SCENARIOS[name][0], sys.executable, SCRIPT, name, transport, cwd=tmp_path)
    assert done.returncode == (7 if name == LOST else 0), done.stderr


@pytest.mark.parametrize("transport", TRANSPORTS)
def test_arrays_that_are_made_to_be_sent(transport):
    done = mpirun(2, BIN / "rlx-send-in-place", transport)
    assert done.returncode == 0, done.stderr


def test_opening_has_a_deadline():
    program = "import rlx.mesh; rlx.mesh.Mesh(timeout=1)"
    done = mpirun(1, sys.executable, "-c", program, ":", "-n", 1, "sleep", 100)
    assert done.returncode != 0
    assert "not every rank has started MPI" in done.stderr


@pytest.mark.skipif(len(os.sched_getaffinity(0)) < 2, reason="needs two cores")
@pytest.mark.parametrize("binding", [(), ("--bind-to", "hwthread")], ids=["default", "asked for"])
def test_only_a_binding_that_was_asked_for_limits_a_rank(binding, tmp_path):
    (tmp_path / "m.mlir").write_text("func.func @main() { return }")
    command = [BIN / "rlx-run", tmp_path / "m.mlir", "--benchmark"]
    alone = json.loads(subprocess.check_output(command))["threads"]
    threads = json.loads(mpirun(1, *command, binding=binding).stdout)["threads"]
    assert threads == (1 if binding else alone)


def run_gtest(ranks, pattern):
    done = mpirun(ranks, BIN / "rlx-mesh-tests", f"--gtest_filter={pattern}", "--gtest_color=no")
    assert "FAILED" not in done.stdout, done.stdout
    assert "Running 0 tests" not in done.stdout
    return done


@pytest.mark.parametrize(
    ("ranks", "pattern"),
    [(3, f"Ranks.Invariant{n}*") for n in (1, 2, 3, 5, 6, 7, 8)]
    + [(4, "Ranks.Invariant5*"), (5, "Ranks.Invariant5*")]
    + [(3, "AtExit.*"), (3, "Ranks.*-*Invariant*")],
)
def test_direct_channels(ranks, pattern):
    done = run_gtest(ranks, pattern)
    assert (done.returncode, done.stdout.count("[  PASSED  ]")) == (0, ranks), done.stderr


@pytest.mark.parametrize(("ranks", "pattern"), [(2, "Lost.*"), (3, "LostInACall.*")])
def test_a_job_that_is_lost(ranks, pattern):
    assert "[  PASSED  ] 1 test" in run_gtest(ranks, pattern).stdout
