"""Timing for a noisy machine: processor time, the sides in turn, and the best of each."""

import time
import tracemalloc


def best_seconds(*sides, rounds=5):
    best = [float("inf")] * len(sides)
    for _ in range(rounds):
        for index, work in enumerate(sides):
            start = time.process_time()
            work()
            best[index] = min(best[index], time.process_time() - start)
    return best


def peak_megabytes(work):
    """The most that Python and NumPy hold at once, beyond what they held before."""
    tracemalloc.start()
    work()
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    return peak / 1e6


def show_ratio(work, ours, theirs):
    print(f"{work}: {duration(ours)} against {duration(theirs)}, {theirs / ours:,.1f}× faster")


def duration(seconds):
    unit, scale = ("s", 1) if seconds >= 1 else ("ms", 1e3) if seconds >= 1e-3 else ("µs", 1e6)
    return f"{seconds * scale:.3g} {unit}"
