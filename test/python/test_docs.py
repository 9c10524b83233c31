"""The commands in the guides do what the guides say."""

import os
import re
import subprocess
import sys
from pathlib import Path

import pytest
from huggingface_hub import hf_hub_download

from checkout import ROOT
from harness import BIN
from rlx.kernels import registry


@pytest.mark.parametrize(
    ("page", "program"),
    [
        ("docs/bring-up-a-target.md", "mine.mlir"),
        ("docs/walkthrough.md", "layer.mlir"),
        ("examples/custom-op/README.md", "layer.mlir"),
    ],
)
def test_guide(tmp_path, page, program):
    """Runs each `$ command` of the guide, and looks for each line that it shows after it."""
    if "bring-up" in page:
        try:
            hf_hub_download("sentence-transformers/all-MiniLM-L6-v2", "model.safetensors")
        except OSError as error:
            pytest.skip(f"cannot download MiniLM: {error}")
    (tmp_path / "examples").symlink_to(ROOT / "examples")
    (tmp_path / "build").symlink_to(BIN.parent)
    path = [BIN, Path(sys.executable).parent, os.environ["PATH"]]
    environment = os.environ | {"PATH": os.pathsep.join(map(str, path))}
    blocks = re.findall(r"```(yaml|mlir|console)\n(.*?)```", (ROOT / page).read_text(), re.S)
    assert blocks
    for language, block in blocks:
        if language != "console":
            (tmp_path / {"yaml": "my_npu.yaml", "mlir": program}[language]).write_text(block)
            continue
        command, *shown = block.replace("\\\n", "").splitlines()
        done = subprocess.run(
            f"({command.removeprefix('$ ')}) 2>&1",
            shell=True, cwd=tmp_path, env=environment, capture_output=True, text=True,
        )  # fmt: skip
        assert done.returncode == any("error:" in line for line in shown), done.stdout
        for line in shown:
            assert line.strip() == "..." or line.strip() in done.stdout


@pytest.mark.parametrize(
    "page",
    [f"docs/{n}.md" for n in ("graphs", "kernels", "onnx", "python", "quantization", "training")],
)
def test_python_in_a_page(tmp_path, monkeypatch, page):
    monkeypatch.chdir(tmp_path)
    monkeypatch.setattr(registry, "_specs", dict(registry._specs))
    code = "".join(re.findall(r"```python\n(.*?)```", (ROOT / page).read_text(), re.S))
    assert "assert " in code
    exec(compile(code, page, "exec"), {})


def test_the_readme(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    blocks = dict(re.findall(r"```(python|yaml)\n(.*?)```", (ROOT / "README.md").read_text(), re.S))
    (tmp_path / "my_npu.yaml").write_text(blocks["yaml"])
    for target in "cpu", "my_npu.yaml":
        exec(blocks["python"].replace("embed_weights", f"target='{target}', embed_weights"), {})
