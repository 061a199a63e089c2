"""Starts the people directory and evaluates it. Other options go to `qalab run`."""

import argparse
import os
import subprocess
import sys
from pathlib import Path

try:
    from server import serving
except ImportError as error:
    sys.exit(f"{error}. Run: pip install opentelemetry-sdk opentelemetry-exporter-otlp-proto-http")

RECEIVER = "http://127.0.0.1:4318"

parser = argparse.ArgumentParser(description=__doc__, allow_abbrev=False)
parser.add_argument("--route", choices=["receiver", "phoenix", "page"], default="receiver", help="where tools are read")
parser.add_argument("--phoenix-url", default="http://127.0.0.1:6006", metavar="URL")
parser.add_argument("--fault", action="store_true", help="send questions on leave to payroll")
options, others = parser.parse_known_args()

otlp = {"receiver": RECEIVER, "phoenix": options.phoenix_url, "page": None}[options.route]
with serving(0, otlp, options.fault) as url:
    command = [sys.executable, "-m", "qalab", "run", Path(__file__).with_name(f"{options.route}.yaml"), *others]
    status = subprocess.call(command, env=os.environ | {"DIRECTORY_URL": url, "DIRECTORY_PHOENIX": options.phoenix_url})
sys.exit(status)
