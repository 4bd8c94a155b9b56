"""The time from the command to its first look at an image.

    python experiments/benchmarks/start_up.py CHECKOUT [CHECKOUT ...]

An image is first read to be hashed, and first decoded when the sweep checks its jobs. Each figure is the least of
seven dry runs on 15 Scenes, in seconds: on the clock, and of the processor.
"""

import json
import os
import subprocess
import sys
import time

import numpy as np

PROGRAM = """
import json, sys, time
seen, opened = {}, set()
def watch(event, arguments):
    if event == "open" and str(arguments[0]).endswith(".jpg"):
        seen.setdefault("decoded" if str(arguments[0]) in opened else "read", (time.time(), time.process_time()))
        opened.add(str(arguments[0]))
sys.addaudithook(watch)
from lvsgls.cli.console import console
sys.argv[1:] = "dataset=scene15 descriptor=hog encoder=mean cache=false dry_run=true".split()
console()
print(json.dumps([seen["read"], seen["decoded"], (time.time(), time.process_time())]))
"""


def moments(checkout: str) -> np.ndarray:
    environment, started = os.environ | {"PYTHONPATH": checkout}, time.time()
    command = [sys.executable, "-c", PROGRAM]
    done = subprocess.run(command, cwd=checkout, env=environment, capture_output=True, check=True, text=True)
    return np.array(json.loads(done.stdout.splitlines()[-1])) - [started, 0]


if __name__ == "__main__":
    least = np.min([[moments(checkout) for checkout in sys.argv[1:]] for _ in range(7)], axis=0)
    for checkout, rows in zip(sys.argv[1:], least, strict=True):
        named = zip(("first read", "first decoded", "dry run"), rows, strict=True)
        print(f"{checkout}: " + "; ".join(f"{name} {wall:.2f} ({cpu:.2f})" for name, (wall, cpu) in named))
