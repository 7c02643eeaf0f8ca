import importlib
import os
import sys

for suite in sys.argv[1:] or ["core"]:
    print(f"\n{suite} (load average {os.getloadavg()[0]:.1f}, {os.cpu_count()} cores)", flush=True)
    importlib.import_module(f"bench.{suite}").measure()
