"""Loads `snipbox serve` as a trainer does, with runaways among the programs.

It starts a server of its own on loopback, and fails if a reply is lost or wrong, or if the
server's memory grows. It needs Linux.
"""

import argparse
import http.client
import json
import statistics
import subprocess
import sys
import threading
import time
from collections import Counter
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass
from pathlib import Path

# How long verl waits for a reply.
PATIENCE = 30
# Memory is flat if the last quarter's median is within this of the second's.
FLAT_WITHIN_MIB = 16


@dataclass(frozen=True)
class Program:
    name: str
    code: str
    #: The run's status and its code.
    ending: tuple[str, int | None]
    run_timeout: float = 10


RIGHT = Program("right", "print(sum(range(int(input()) + 1)))", ("Finished", 0))
WRONG = Program("raises", "print(int(input()) // 0)", ("Finished", 1))
RUNAWAYS = [
    Program("endless loop", "while True: pass", ("TimeLimitExceeded", None), 0.5),
    Program("endless sleep", "import time\ntime.sleep(1e6)", ("TimeLimitExceeded", None), 0.5),
    Program("native call", "pow(3, 10**10**5, 10**10**5 + 1)", ("TimeLimitExceeded", None), 0.5),
    Program("hoards memory", "a = []\nwhile True: a.append(b'x' * 10**6)", ("Finished", 1)),
    Program("floods stdout", "while True: print('x' * 1000)", ("Finished", 1)),
    Program("endless recursion", "def f(): f()\nf()", ("Finished", 1)),
]


def program_for(number: int) -> Program:
    if number % 100 == 50:
        return RUNAWAYS[number // 100 % len(RUNAWAYS)]
    return WRONG if number % 10 == 3 else RIGHT


def ask(address: str, number: int) -> tuple[str, float]:
    """On a connection of its own. Returns what was wrong, if anything, and the seconds taken."""
    program, started = program_for(number), time.monotonic()
    request = {
        "code": program.code,
        "stdin": f"{number}\n",
        "run_timeout": program.run_timeout,
        "memory_limit_MB": 256,
    }
    connection = http.client.HTTPConnection(address, timeout=PATIENCE)
    try:
        headers = {"Content-Type": "application/json"}
        connection.request("POST", "/run_code", json.dumps(request), headers)
        run = json.load(connection.getresponse())["run_result"]
        ending, expected = (run["status"], run["return_code"]), f"{sum(range(number + 1))}\n"
        is_right = ending == program.ending and (program != RIGHT or run["stdout"] == expected)
        fault = "" if is_right else f"{program.name}: wrong reply, {ending}"
    except (OSError, http.client.HTTPException, ValueError, LookupError, TypeError) as error:
        fault = f"{program.name}: lost, {error!r}"
    finally:
        connection.close()
    return fault, time.monotonic() - started


@dataclass(frozen=True)
class Sample:
    resident_mib: float
    descriptors: int
    children: int


def sample(pid: int) -> Sample:
    folder = Path(f"/proc/{pid}")
    kib = (folder / "status").read_text().partition("VmRSS:")[2].split()[0]
    children = 0
    for listing in folder.glob("task/*/children"):
        try:
            children += len(listing.read_text().split())
        except OSError:
            # That thread has ended.
            continue
    return Sample(int(kib) / 1024, len(list((folder / "fd").iterdir())), children)


def load(address: str, pid: int, requests: int, clients: int) -> bool:
    """Prints the figures, and returns whether all is well."""
    results, samples, started = [], [], time.monotonic()
    with ThreadPoolExecutor(clients) as pool:
        for result in pool.map(lambda number: ask(address, number), range(requests)):
            results.append(result)
            if len(results) % max(requests // 200, 1) == 0:
                samples.append(sample(pid))
    seconds = time.monotonic() - started
    faults = Counter(fault for fault, _ in results if fault)
    waits = sorted(wait for _, wait in results)
    quarters = [samples[len(samples) * it // 4 : len(samples) * (it + 1) // 4] for it in range(4)]
    memory = [statistics.median(it.resident_mib for it in quarter) for quarter in quarters]
    rows = {
        "requests, clients": f"{requests}, {clients}",
        "runaways": sum(program_for(number) in RUNAWAYS for number in range(requests)),
        "lost or wrong": sum(faults.values()),
        "requests a second": f"{requests / seconds:.0f}",
        "wait: median, longest": f"{statistics.median(waits):.2f} s, {waits[-1]:.2f} s",
        "server's MiB, by quarter": ", ".join(f"{it:.0f}" for it in memory),
        "most descriptors, by quarter": ", ".join(
            str(max(it.descriptors for it in quarter)) for quarter in quarters
        ),
        "most child processes, by quarter": ", ".join(
            str(max(it.children for it in quarter)) for quarter in quarters
        ),
    }
    print("| | |\n|---|---|", *(f"| {name} | {it} |" for name, it in rows.items()), sep="\n")
    for fault, count in faults.most_common(10):
        print(f"{count} times {fault}", file=sys.stderr)
    is_flat = memory[3] - memory[1] <= FLAT_WITHIN_MIB
    if not is_flat:
        print("the server's memory grew", file=sys.stderr)
    return is_flat and not faults


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("command", help="a built `snipbox`")
    parser.add_argument("--requests", type=int, default=10_000)
    parser.add_argument("--clients", type=int, default=256)
    options, flags = parser.parse_known_args()
    if options.requests < 4 or options.clients < 1:
        parser.error("it needs 4 requests and a client")
    serve = [options.command, "serve", "--listen=127.0.0.1:0", "--no-token", *flags]
    with subprocess.Popen(serve, stderr=subprocess.PIPE, text=True) as server:
        assert server.stderr
        try:
            while not (line := server.stderr.readline()).startswith("listening on"):
                print(line or sys.exit("the server did not start"), end="", file=sys.stderr)
            threading.Thread(target=server.stderr.read).start()
            address = line.strip().rpartition("/")[2]
            is_well = load(address, server.pid, options.requests, options.clients)
        finally:
            server.terminate()
            server.wait()
    sys.exit(0 if is_well and server.returncode == 0 else 1)


if __name__ == "__main__":
    main()
