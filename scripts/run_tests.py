"""Runs the three test suites, and sums their reports. Arguments go to pytest."""

from __future__ import annotations

import os
import subprocess
import sys
from collections import Counter
from pathlib import Path
from xml.etree import ElementTree

BUILD = os.environ.get("RLX_BUILD_DIR", "build")
# Each command ends in the flag that names its JUnit report.
SUITES = {
    "lit": [f"{BUILD}/test/lit", "-sv", f"{BUILD}/test", "--xunit-xml-output="],
    "GoogleTest": [f"{BUILD}/bin/rlx-unit-tests", "--gtest_brief=1", "--gtest_output=xml:"],
    "pytest": [sys.executable, "-m", "pytest", "-q", "-n", "auto", *sys.argv[1:], "--junit-xml="],
}


def run_suite(name: str, command: list[str]) -> Counter[str]:
    print(f"==> {name}", flush=True)
    report = Path(BUILD, f"{name}.xml").resolve()
    report.unlink(missing_ok=True)
    status = subprocess.run([*command[:-1], f"{command[-1]}{report}"]).returncode
    counts: Counter[str] = Counter()
    for case in ElementTree.parse(report).iter("testcase") if report.exists() else ():
        tags = {child.tag for child in case}
        failed = tags & {"failure", "error"}
        counts["failed" if failed else "skipped" if "skipped" in tags else "passed"] += 1
    # A suite that crashes, or finds no test, has no failure to report.
    if not counts["failed"] and (status != 0 or not counts["passed"]):
        counts["failed"] = 1
    return counts


def main() -> int:
    total = sum((run_suite(*suite) for suite in SUITES.items()), Counter[str]())
    skipped = f", {total['skipped']} skipped" if total["skipped"] else ""
    print(f"{total['passed']} passed, {total['failed']} failed{skipped}")
    return 1 if total["failed"] else 0


if __name__ == "__main__":
    sys.exit(main())
