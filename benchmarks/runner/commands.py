"""Times each command that works on a suite or a stored run, on a small and a large suite, against `import aiohttp`."""

import compileall
import sys
import tempfile
from importlib.util import find_spec
from pathlib import Path

from measure import QALAB, Workload, echo_server, medians, run

SIZES = (10, 5000)
COMMANDS = [
    "validate suite.json",
    "run suite.json --dry-run",
    "run suite.json",
    "run suite.json --baseline latest",
    "run suite.json --resume",
    "report latest",
    "report latest --html report.html",
    "diff out.json latest",
    "regrade out.json --suite suite.json",
    "mutate suite.json",
    "history",
    "labels latest --sample 5",
    "discover",
]
FROM_PYTHON = "import qalab; qalab.run('suite.json')"


def main():
    compileall.compile_dir(find_spec("qalab").submodule_search_locations[0], quiet=1)
    with tempfile.TemporaryDirectory() as folder, echo_server(0) as url:
        (floor,) = medians([lambda: run([sys.executable, "-c", "import aiohttp"], Path(folder))], 5)
        print(f"import aiohttp takes {floor.cpu:.2f} CPU s. Against that, for {SIZES[0]} and {SIZES[1]:,} cases:")
        workloads = [Workload(folder, url, size) for size in SIZES]
        for work in workloads:
            work.qalab()
        commands = {each: [QALAB, *each.split()] for each in COMMANDS}
        for name, command in (commands | {FROM_PYTHON: [sys.executable, "-c", FROM_PYTHON]}).items():
            print(
                f"{name:40}", *(f"{run(command, work.folder).cpu / floor.cpu:6.1f}" for work in workloads), flush=True
            )


if __name__ == "__main__":
    main()
