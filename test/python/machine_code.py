"""Reads the code in artifacts, by docs/formats.md."""

import json
import shutil
import struct
import subprocess


def read_sections(artifact):
    (size,) = struct.unpack_from("<Q", artifact, 32)
    sections, end = [], 40 + size
    for length in json.loads(artifact[40:end])["sectionSizes"]:
        start = -(-end // 64) * 64
        sections.append(artifact[start : (end := start + length)])
    return sections


def run_llvm(name, *arguments, **options):
    command = [shutil.which(f"{name}-22") or name, *arguments]
    return subprocess.check_output(command, text=True, **options)
