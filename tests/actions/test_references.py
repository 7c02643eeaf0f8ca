import subprocess
import sys
from pathlib import Path


def test_the_generated_references_are_current():
    script = Path(__file__).parents[2] / "scripts/generate-references"
    done = subprocess.run([sys.executable, script, "--check"], capture_output=True, text=True)

    assert done.returncode == 0, done.stderr
