"""Runs clang-tidy on each source that has not passed as it is now. Needs a finished build."""

from __future__ import annotations

import functools
import hashlib
import json
import os
import shlex
import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

ROOT = Path(__file__).resolve().parents[1]
BUILD = ROOT / "build"
TIDY = "clang-tidy-22"


def read_dependencies() -> dict[str, list[Path]]:
    """For each object file, the project's files that it is made from, generated ones too."""
    dependencies = {}
    listing = subprocess.check_output(["ninja", "-t", "deps"], cwd=BUILD, text=True)
    for entry in listing.split("\n\n"):
        header, *lines = entry.split("\n")
        paths = (Path(os.path.normpath(BUILD / line.strip())) for line in lines if line)
        dependencies[header.partition(": #deps")[0]] = sorted(
            path for path in paths if path.is_relative_to(ROOT) and "cmake_pch" not in path.name
        )
    return dependencies


@functools.cache
def digest(path: Path) -> bytes:
    return hashlib.sha256(path.read_bytes().replace(bytes(ROOT), b"")).digest()


def main() -> int:
    cache = Path(os.environ["RLX_CACHE_DIR"], "clang-tidy")
    cache.mkdir(parents=True, exist_ok=True)
    settings = subprocess.check_output([TIDY, "--version"]) + digest(ROOT / ".clang-tidy")
    dependencies = read_dependencies()
    precompiled = next(files for name, files in dependencies.items() if name.endswith(".pch"))

    def passes(source: Path, command: str) -> bool:
        # Nothing in the key says where the checkout is, so all checkouts share the cache.
        key = settings + command.replace(str(ROOT), "").encode()
        words = shlex.split(command)
        files = dependencies[words[words.index("-o") + 1]]
        key += b"".join(map(digest, files + precompiled if "cmake_pch" in command else files))
        stamp = cache / hashlib.sha256(key).hexdigest()
        if stamp.exists():
            return True
        done = subprocess.run(
            [TIDY, "--quiet", "-p", BUILD, source], capture_output=True, text=True
        )
        if done.returncode == 0:
            stamp.touch()
        else:
            print(done.stdout or done.stderr, flush=True)
        return done.returncode == 0

    commands = {
        source: entry["command"]
        for entry in json.loads((BUILD / "compile_commands.json").read_text())
        if (source := Path(entry["file"]).resolve()).is_relative_to(ROOT)
        and not source.is_relative_to(BUILD)
        and not source.is_relative_to(ROOT / ".venv")
    }
    with ThreadPoolExecutor(len(os.sched_getaffinity(0))) as pool:
        results = list(pool.map(passes, commands, commands.values()))
    print(f"clang-tidy: {results.count(False)} of {len(results)} files have findings")
    return 0 if all(results) else 1


if __name__ == "__main__":
    sys.exit(main())
