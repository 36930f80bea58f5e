"""Starts a worker, with one socket as stdin and another as stdout.

The first carries messages, each a 32-bit length and that many bytes. The second is a lifeline: it
carries nothing, and closes when the parent ends. The first message holds the worker's modules.
"""

import json
import os
import select
import signal
import struct
import sys
import time
import types
from collections.abc import Iterator

OLDEST_PYTHON = (3, 10)
# Waking a sleeping process can take a tenth of a simulator's step, so we first look this long.
POLL_SECONDS = 150e-6
HOLD_SECONDS = 0.01
LENGTH = struct.Struct("<I")

link, lifeline, nowhere = os.dup(0), os.dup(1), os.open(os.devnull, os.O_RDWR)
os.dup2(nowhere, 0)
os.dup2(2, 1)

# A batch system signals every process of a job, and the parent needs us while it saves.
STOP_SIGNALS = (signal.SIGINT, signal.SIGTERM)
for number in STOP_SIGNALS:
    signal.signal(number, lambda *_: None)

if os.fork() == 0:
    # A process, because a thread could not run while native code holds the interpreter's lock.
    for descriptor in (link, 1, 2):
        os.close(descriptor)
    try:
        os.read(lifeline, 1)
    finally:
        os.killpg(0, signal.SIGKILL)


def release_forked_child() -> None:
    """A child that kept the link open would hide our death from the parent."""
    os.dup2(nowhere, link)
    for number in STOP_SIGNALS:
        signal.signal(number, signal.SIG_DFL)


os.register_at_fork(after_in_child=release_forked_child)

unsent: "list[bytes]" = []


def messages() -> "Iterator[bytes]":
    """Those of the parent, until it hangs up.

    The replies to messages that came together go out together, unless they are slow to make.
    """
    unread = bytearray()
    while more := wait_and_read():
        unread += more
        start, due = 0, time.perf_counter() + HOLD_SECONDS
        while (body := start + LENGTH.size) <= len(unread):
            if (end := body + LENGTH.unpack_from(unread, start)[0]) > len(unread):
                break
            yield bytes(unread[body:end])
            start = end
            if time.perf_counter() > due:
                flush()
        del unread[:start]
        flush()


def wait_and_read() -> bytes:
    until = time.perf_counter() + POLL_SECONDS
    while not select.select([link], [], [], 0)[0] and time.perf_counter() < until:
        os.sched_yield()
    return os.read(link, 1 << 16)


def flush() -> None:
    rest = memoryview(b"".join([LENGTH.pack(len(reply)) + reply for reply in unsent]))
    unsent.clear()
    while rest:
        rest = rest[os.write(link, rest) :]


def refuse(cause: str) -> None:
    next(requests, None)
    unsent.append(f"!{sys.executable} {cause}".encode())
    flush()
    sys.exit()


requests = messages()
try:
    sources = json.loads(next(requests))
    if sys.version_info < OLDEST_PYTHON:
        found, wanted = ("{}.{}".format(*version) for version in (sys.version_info, OLDEST_PYTHON))
        refuse(f"is Python {found}; set MAXENT_PYTHON to Python {wanted} or later")
    try:
        for name, source in sources:
            module = sys.modules[name] = types.ModuleType(name)
            exec(compile(source, f"<{name}>", "exec"), vars(module))  # noqa: S102
    except ImportError as error:
        advice = "run `maxent setup` or `pip install gymnasium`, or set MAXENT_PYTHON to a Python that has it"
        refuse(f"cannot import Gymnasium ({error}); {advice}")
    module.serve(requests, unsent.append)
except (ConnectionError, StopIteration):
    pass
