"""The size of an installed wheel with its libraries, without bytecode. It needs the package index."""

import subprocess
import sys
import tempfile
from pathlib import Path

with tempfile.TemporaryDirectory() as target:
    install = [
        "pip",
        "install",
        "--quiet",
        "--python",
        sys.executable,
        "--target",
        target,
        "-c",
        "constraints.txt",
        ".",
    ]
    subprocess.run([sys.executable, "-m", "uv", *install], check=True)
    size = sum(file.stat().st_size for file in Path(target).rglob("*") if file.is_file())
print(f"installed size, without bytecode: {size / 2**20:.0f} MiB")
