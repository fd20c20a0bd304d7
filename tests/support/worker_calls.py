"""Functions that the tests run in worker processes. Workers import this module by name."""

import os
import sys
import time
from pathlib import Path

import psutil

from dtree_core.checkpoints import run_checkpoint


def describe_process(*_):
    """Return the process id, its priority, and the modules that it has imported."""
    return os.getpid(), psutil.Process().nice(), set(sys.modules)


def wait_for_file(directory, name, has_checkpoints=True, progress=None):
    """Log the process id to the file `name`.started, report a quarter done, and return once `name`.released exists."""
    with Path(directory, f"{name}.started").open("a") as log:
        print(os.getpid(), file=log)
    deadline = time.monotonic() + 100
    while not Path(directory, f"{name}.released").exists() and time.monotonic() < deadline:
        time.sleep(0.02)
        if has_checkpoints:
            run_checkpoint()
            progress(0.25)
    return name


def exit_process(*_, **__):
    os._exit(1)


def allocate_memory(_, megabytes):
    """Hold `megabytes` of resident memory until the process is killed, or for 30 s."""
    content = b"x" * (megabytes << 20)
    time.sleep(30)
    return len(content)


def get_dataset_identity(data):
    """Return whether the worker had already encoded `data`, and `data` itself."""
    was_encoded = "matrix" in vars(data)
    return was_encoded, data.matrix.shape, data
