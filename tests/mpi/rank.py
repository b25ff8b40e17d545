"""One rank of a test's job, through tenon.h. usage: rank.py SCENARIO [ARGUMENT...]"""

import ctypes
import json
import math
import os
import random
import re
import signal
import sys
import time
from ctypes import byref, c_char_p, c_int32, c_int64, c_uint64
from pathlib import Path

from binding import (
    BFLOAT16,
    BOOL,
    CPU,
    FLOAT16,
    FLOAT32,
    FLOAT64,
    GPU,
    INT64,
    Array,
    TenonError,
    array,
    call,
    check,
    of_dtype,
    tenon,
)

SUM, MEAN, MIN, MAX = range(4)


class JobInfo(ctypes.Structure):
    _fields_ = (
        ("library", c_char_p),
        ("rank", c_int32),
        ("size", c_int32),
        ("local_rank", c_int32),
        ("local_size", c_int32),
    )


def join():
    info = JobInfo()
    check(tenon.tn_job_join(byref(info)))
    return info


def handles(arrays):
    return (c_uint64 * len(arrays))(*(each.handle for each in arrays))


def all_reduce(arrays, reduction=SUM):
    check(tenon.tn_job_all_reduce(handles(arrays), len(arrays), reduction))
    return arrays


def broadcast(arrays, root):
    check(tenon.tn_job_broadcast(handles(arrays), len(arrays), root))
    return arrays


def all_gather(mine):
    out = c_uint64()
    check(tenon.tn_job_all_gather(mine.handle, byref(out)))
    return Array(out.value)


def barrier(label=None):
    check(tenon.tn_job_barrier(label))


def report(rank, **facts):
    (Path(os.environ["REPORTS"]) / f"{rank}.json").write_text(json.dumps(facts))


def values(arrays):
    return [call("astype", each, of_dtype(FLOAT64)).values() for each in arrays]


def refusal(action):
    try:
        action()
    except TenonError as error:
        return [error.status, str(error)]
    return None


def doctor():
    text = ctypes.create_string_buffer(1 << 16)
    check(tenon.tn_doctor_report(1, text, c_int64(len(text)), None))
    return json.loads(text.value)["mpi"]


def caught_signals():
    mask = re.findall(r"SigCgt:\s*(\w+)", Path("/proc/self/status").read_text())[0]
    return [number for number in range(1, 32) if int(mask, 16) >> (number - 1) & 1]


def collectives(where="cpu"):
    signals_before = caught_signals()
    job = join()
    rank = job.rank
    device = GPU if where == "gpu" and rank != 1 else CPU

    def mine(dtype=FLOAT32):
        return call("astype", array([rank + 1.0, -2.0 * rank], device), of_dtype(dtype))

    floats = (FLOAT32, FLOAT64, FLOAT16, BFLOAT16)
    # Only rank 0's matrix is transposed in memory, and its copy must not change.
    matrix = array([1.0, 2.0, 3.0, 4.0, 5.0, 6.0], device, [2, 3])
    if rank == 0:
        matrix = call("transpose", array([1.0, 4.0, 2.0, 5.0, 3.0, 6.0], device, [3, 2]))
    copy = call("copy", matrix)
    nan_on_last = [math.nan if rank == job.size - 1 else 0.0, float(rank)]
    threads = c_int32()
    check(tenon.tn_cpu_threads(byref(threads)))
    gathered = all_gather(array([rank, 10 * rank], device, [1, 2], INT64))
    noise = random.Random(rank)
    facts = {
        "sum": values(all_reduce([mine(dtype) for dtype in (*floats, INT64)])),
        "mean": values(all_reduce([mine(dtype) for dtype in floats], MEAN)),
        "min": values(all_reduce([mine(), mine(INT64), mine(BOOL)], MIN)),
        "max": values(all_reduce([mine(), mine(INT64), mine(BOOL)], MAX)),
        "nan": str(all_reduce([array(nan_on_last, device)], MAX)[0].values()),
        "int64": all_reduce([array([2**53 + 1], device, [], INT64)])[0].values(),
        "strided": values([all_reduce([array([], device), matrix])[1], copy]),
        "broadcast": values(broadcast([mine(), mine(INT64), mine(FLOAT16)], job.size - 1)),
        "gather": [gathered.info().shape[:3], gathered.values(), gathered.info().device == device],
        "empty": all_gather(array([], device)).info().shape[:2],
        "noise": all_reduce([array([noise.gauss(0, 1) for _ in range(999)], device)])[0].values(),
        "refusals": [
            refusal(lambda: all_reduce([mine(INT64)], MEAN)),
            refusal(lambda: all_reduce([mine(BOOL)])),
            refusal(lambda: all_reduce([mine()], 4)),
            refusal(lambda: broadcast([mine()], job.size)),
            refusal(lambda: all_gather(Array(0))),
            refusal(lambda: check(tenon.tn_job_join(None))),
        ],
        "place": [join().rank, job.size, job.local_rank, job.local_size],
        "library": job.library.decode(),
        "doctor": doctor(),
        "threads": threads.value,
        "new_signals": sorted(set(caught_signals()) - set(signals_before)),
    }
    if device == CPU and where == "cpu":
        facts["large"] = large(job)
    barrier()
    report(rank, **facts)


def large(job):
    """Arrays that fill several buckets and messages. Gives how far each is from the right one."""

    def ramp(count, factor):
        return call("multiply", call("arange", 0.0, float(count)), float(factor))

    def distance(got, count, factor):
        return call("max", call("abs", call("subtract", got, ramp(count, factor)))).values()[0]

    counts = [700_000, 300_000, 100_000, 1_100_001, 3]
    ranks = job.size
    summed = all_reduce([ramp(count, job.rank + 1) for count in counts])
    sent = broadcast([ramp(count, job.rank + 1) for count in counts], ranks - 1)
    stacked = all_gather(ramp(counts[3], job.rank))
    factors = array([float(rank) for rank in range(ranks)], CPU, [ranks, 1])
    wrong = call("subtract", stacked, call("multiply", factors, ramp(counts[3], 1)))
    return [
        *(distance(*pair, ranks * (ranks + 1) // 2) for pair in zip(summed, counts, strict=True)),
        *(distance(*pair, ranks) for pair in zip(sent, counts, strict=True)),
        call("max", call("abs", wrong)).values()[0],
    ]


def harm(how):
    """Rank 1 does the harm between two collectives."""
    job = join()
    barrier()
    if job.rank == 1:
        report(1, harmed=time.time())
        if how == "kill":
            os.kill(os.getpid(), signal.SIGKILL)
        if how.startswith("exit"):
            sys.exit(int(how.removeprefix("exit")))
        if how == "hang":
            time.sleep(600)
    waited, used = time.time(), time.process_time()
    try:
        all_reduce(
            [array([1.0], CPU), array([1.0] * (3 if how == "shape" and job.rank else 2), CPU)]
        )
    except TenonError as error:
        if job.rank != 1:
            busy = (time.process_time() - used) / (time.time() - waited)
            report(job.rank, error=[error.status, str(error)], later=refusal(barrier), busy=busy)
        # A program that swallows the error must not keep the job alive, or make it a success.
        time.sleep(600 if how == "hang" else 0.3)


def late():
    if os.environ.get("PMI_RANK", os.environ.get("OMPI_COMM_WORLD_RANK")) == "1":
        time.sleep(600)
    report(0, harmed=time.time())
    join()


def borrow(library):
    """The program starts and ends MPI itself, as one that uses mpi4py does."""
    mpi = ctypes.CDLL(library)
    mpi.MPI_Init_thread(None, None, 3, byref(c_int32()))
    job = join()
    total = all_reduce([array([1.0], CPU)])[0].values()
    mpi.MPI_Finalize()
    report(job.rank, total=total)


def after_finalize(library):
    mpi = ctypes.CDLL(library)
    mpi.MPI_Init(None, None)
    mpi.MPI_Finalize()
    report(int(os.environ["PMI_RANK"]), error=refusal(join))


def fork():
    job = join()
    if os.fork() == 0:
        sys.exit(0)
    os.wait()
    report(job.rank, total=all_reduce([array([1.0], CPU)])[0].values())


def place():
    job = join()
    threads = c_int32()
    check(tenon.tn_cpu_threads(byref(threads)))
    report(job.rank, size=job.size, library=job.library.decode(), threads=threads.value)


if __name__ == "__main__":
    globals()[sys.argv[1]](*sys.argv[2:])
