"""What the gateway adds to a request, beside LiteLLM's proxy and a bare relay: CPU, a stream's start, and memory.

    python -m venv PEER && PEER/bin/pip install 'litellm[proxy]'
    python -m benchmarks.gateway.measure --litellm PEER/bin/litellm

The gateway's figure is all the CPU of a real run's own process, with grading and storing. LiteLLM's is its
process's. The agent and the model's server are other processes. Start-up is left out of both. It needs Linux.
"""

import argparse
import json
import os
import socket
import subprocess
import sys
import tempfile
import threading
import time
from concurrent.futures import ThreadPoolExecutor
from contextlib import ExitStack, chdir
from pathlib import Path

import qalab
from benchmarks.gateway.agent import requests

HERE = Path(__file__).parent.resolve()
AT_ONCE, A_TRIAL = 8, 20


def run(kind, trials, a_trial=A_TRIAL):
    """The CPU seconds of a run, and its first reply."""
    case = {"input": f"{kind} {a_trial}", "checks": [{"must_not_call": "get_order"}]}
    suite = {"target": {"python": f"{HERE}/agent.py:reply", "gateway": True}, "cases": [case]}
    Path("suite.yaml").write_text(json.dumps(suite))
    started = time.process_time()
    result = qalab.run("suite.yaml", repeat=trials, concurrency=AT_ONCE, progress=False)
    seconds = time.process_time() - started
    assert result.summary.passed == trials
    return seconds, next(iter(result.trials())).transcript.reply


def gateway_ms(kind, count):
    return (run(kind, count // A_TRIAL)[0] - run(kind, 1, 1)[0]) / count * 1000


def cpu_seconds(pid):
    fields = Path(f"/proc/{pid}/stat").read_text().rpartition(")")[2].split()
    return (int(fields[11]) + int(fields[12])) / os.sysconf("SC_CLK_TCK")


def proxy_ms(process, base, kind, count):
    requests(base, kind, 10)
    started = cpu_seconds(process.pid)
    with ThreadPoolExecutor(AT_ONCE) as pool:
        list(pool.map(lambda _: requests(base, kind, count // AT_ONCE), range(AT_ONCE)))
    return (cpu_seconds(process.pid) - started) / (count // AT_ONCE * AT_ONCE) * 1000


def start_server(stack, name, *arguments):
    server = stack.enter_context(subprocess.Popen([sys.executable, HERE / name, *arguments], stdout=subprocess.PIPE))
    stack.callback(server.kill)
    return server, f"http://127.0.0.1:{int(server.stdout.readline())}/v1"


def start_litellm(program, upstream, stack):
    settings = {"model": "openai/gpt-4.1-mini", "api_base": upstream, "api_key": "dummy"}
    config = {"model_list": [{"model_name": "gpt-4.1-mini", "litellm_params": settings}]}
    Path("litellm.yaml").write_text(json.dumps(config | {"litellm_settings": {"telemetry": False}}))
    with socket.create_server(("127.0.0.1", 0)) as free:
        port = free.getsockname()[1]
    quiet = {"LITELLM_LOCAL_MODEL_COST_MAP": "True", "LITELLM_LOCAL_ANTHROPIC_BETA_HEADERS": "True"}
    quiet |= {"LITELLM_LOCAL_BLOG_POSTS": "True", "LITELLM_LOG": "ERROR", "LITELLM_MASTER_KEY": "sk-dummy"}
    command = [program, "--config", "litellm.yaml", "--host", "127.0.0.1", "--port", str(port)]
    log = stack.enter_context(Path("litellm.log").open("w"))  # noqa: SIM115
    process = stack.enter_context(subprocess.Popen(command, env=os.environ | quiet, stdout=log, stderr=log))
    stack.callback(process.kill)
    while stack.enter_context(socket.socket()).connect_ex(("127.0.0.1", port)):
        assert process.poll() is None, Path("litellm.log").read_text()
        time.sleep(1)
    return process, f"http://127.0.0.1:{port}/v1"


def memory(count):
    """Resident megabytes through a run, by quarters of its time."""
    samples, done = [], threading.Event()

    def sample():
        while not done.wait(0.5):
            samples.append(int(Path("/proc/self/statm").read_text().split()[1]) * os.sysconf("SC_PAGE_SIZE") / 1e6)

    threading.Thread(target=sample).start()
    try:
        seconds = run("whole", count // A_TRIAL)[0]
    finally:
        done.set()
    return [round(samples[int(share * (len(samples) - 1))]) for share in (0.1, 0.25, 0.5, 0.75, 1)], seconds


def main():
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("--litellm", type=os.path.abspath, help="the program, in an environment of its own")
    parser.add_argument("--requests", type=int, default=4000, help="for each figure of CPU. LiteLLM gets a tenth")
    parser.add_argument("--memory", type=int, default=100_000, help="requests, or 0")
    options = parser.parse_args()
    with ExitStack() as stack:
        stack.enter_context(chdir(stack.enter_context(tempfile.TemporaryDirectory())))
        upstream = os.environ["OPENAI_BASE_URL"] = start_server(stack, "upstream.py")[1]
        relay = start_server(stack, "relay.py", upstream)
        peer = options.litellm and start_litellm(options.litellm, upstream, stack)
        run("whole", 1)  # Imports, and the price table.
        for kind, count in (
            ("whole", options.requests),
            ("streamed", options.requests),
            ("slow", options.requests // 10),
        ):
            ours = gateway_ms(kind, count)
            floor, theirs = proxy_ms(*relay, kind, count), peer and proxy_ms(*peer, kind, count // 10)
            beside = f", LiteLLM {theirs:.2f} ms, ratio {ours / theirs:.3f}" if theirs else ""
            print(f"CPU a request, {kind}: {ours:.2f} ms, bare relay {floor:.2f} ms{beside}", flush=True)
        direct, ours = requests(upstream, "slow", 9), float(run("slow", 1, 9)[1])
        beside = f", LiteLLM {requests(peer[1], 'slow', 9):.1f} ms" if peer else ""
        print(f"First chunk of a 0.4 s stream: direct {direct:.1f} ms, gateway {ours:.1f} ms{beside}", flush=True)
        if options.memory:
            megabytes, seconds = memory(options.memory)
            print(
                f"MB at 10, 25, 50, 75 and 100% of {options.memory:,} requests: {megabytes}, in {seconds:.0f} s of CPU"
            )


if __name__ == "__main__":
    main()
