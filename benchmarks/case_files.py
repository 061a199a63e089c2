"""The CPU time of `qalab validate` on case files of growing size."""

import csv
import json
import resource
import subprocess
import sys
import tempfile
from pathlib import Path

SIZES = (1, 50_000, 100_000)
HEADER = ("id", "question", "expected_output", "tags", "owner")


def rows(count):
    return (
        (f"q{n}", f"What does parcel {n:07} weigh, in kg?", f"1,{n % 1000:03} kg", "parcels", "ops")
        for n in range(count)
    )


def write_csv(path, count):
    with path.open("w", newline="", encoding="utf-8") as file:
        csv.writer(file).writerows([HEADER, *rows(count)])


def write_lines(path, count):
    lines = (json.dumps(dict(zip(HEADER, row, strict=True))) for row in rows(count))
    path.write_text("\n".join(lines), encoding="utf-8")


def cpu_seconds(suite):
    def spent():
        usage = resource.getrusage(resource.RUSAGE_CHILDREN)
        return usage.ru_utime + usage.ru_stime

    before = spent()
    subprocess.run([sys.executable, "-m", "qalab", "validate", suite], check=True, capture_output=True)
    return spent() - before


def main():
    with tempfile.TemporaryDirectory() as folder:
        for name, write in (("cases.csv", write_csv), ("cases.jsonl", write_lines)):
            suite = Path(folder, "suite.yaml")
            suite.write_text(f"target: {{model: local}}\nchecks: [contains]\ncases: {name}\n")
            seconds = []
            for count in SIZES:
                write(Path(folder, name), count)
                seconds.append(cpu_seconds(suite))
                print(f"{name:12} {count:>8,} rows {seconds[-1]:6.2f} s")
            start, small, large = seconds
            print(f"{name:12} twice the rows take {(large - start) / (small - start):.1f} times as long, less start-up")


if __name__ == "__main__":
    main()
