"""Builds the dsfs program into the wheel. Set GOOS and GOARCH to build for another machine."""

import os
import shutil
import subprocess
import tempfile
from pathlib import Path
from typing import Any

from hatchling.builders.hooks.plugin.interface import BuildHookInterface

# The program is static, so one wheel suits both C libraries of Linux.
PLATFORMS = {
    "linux/amd64": "manylinux2014_x86_64.musllinux_1_1_x86_64",
    "linux/arm64": "manylinux2014_aarch64.musllinux_1_1_aarch64",
    "darwin/amd64": "macosx_12_0_x86_64",
    "darwin/arm64": "macosx_12_0_arm64",
}


class BuildProgram(BuildHookInterface):
    def initialize(self, version: str, build_data: dict[str, Any]) -> None:
        if shutil.which("go") is None:
            raise RuntimeError("building dsfs from source needs Go: install it, or install a wheel of dsfs")
        target = "/".join(subprocess.check_output(["go", "env", "GOOS", "GOARCH"], text=True).split())
        if target not in PLATFORMS:
            raise RuntimeError(f"dsfs has no wheel for {target}, only for {', '.join(PLATFORMS)}")

        self.scratch = tempfile.TemporaryDirectory()
        program = str(Path(self.scratch.name, "dsfs"))
        subprocess.run(
            ["go", "build", "-tags=disable_grpc_modules", "-ldflags=-s -w", "-o", program, "./cmd/dsfs"],
            cwd=Path(self.root).parent,
            env={**os.environ, "CGO_ENABLED": "0"},
            check=True,
        )
        build_data["shared_scripts"][program] = "dsfs"
        build_data["tag"] = f"py3-none-{PLATFORMS[target]}"
        build_data["pure_python"] = False

    def finalize(self, version: str, build_data: dict[str, Any], artifact_path: str) -> None:
        self.scratch.cleanup()
