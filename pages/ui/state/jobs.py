"""Jobs: one computation for each missing result, shared by the sessions that wait for it and cancelled when none do."""

import os
import time
from collections.abc import Callable, Iterator
from concurrent.futures import CancelledError, Future, ThreadPoolExecutor, wait
from contextlib import contextmanager
from dataclasses import dataclass, field
from threading import Lock
from typing import Any

from . import workers
from .calls import Call
from .result_cache import RESULTS, CacheEntry
from .tasks import JobPlan, Queue

_CORE_COUNT = min(os.process_cpu_count() or 1, 8)
CONCURRENCY_BY_QUEUE = dict.fromkeys(Queue, max(2, _CORE_COUNT // 2)) | {Queue.SMALL_TABLE: max(1, _CORE_COUNT // 4)}
_LARGE_TABLE_QUEUES = (Queue.LARGE_TABLE, Queue.LONG)
_RESUME_TIMEOUT_SECONDS = 1
"""A job outlives its last waiter by this long, because a rerun of the page often requests the same result."""
_STATUS_INTERVAL_SECONDS = 0.4

_executors = {queue: ThreadPoolExecutor(count, f"jobs-{queue.name}") for queue, count in CONCURRENCY_BY_QUEUE.items()}
"""Each thread runs one job at a time, or supervises the worker process that does."""
_jobs: dict[str, Job] = {}  # the unfinished jobs by the key of their result, in order of submission
_lock = Lock()


@dataclass(eq=False)
class Job:
    """The computation of the result `key`. `store_result` caches the value and returns its entry."""

    key: str
    call: Call
    plan: JobPlan
    store_result: Callable[[Any], CacheEntry]
    future: Future[CacheEntry] = field(default_factory=Future)
    fraction: float | None = None  # of the work that is done; None until the job has a worker and its memory
    waiter_count: int = 0
    last_wait_time: float = field(default_factory=time.monotonic)

    @property
    def queue_position(self) -> int:
        """The 1-based position among the jobs that have not started in this job's queue."""
        with _lock:
            waiting = [job for job in _jobs.values() if job.plan.queue == self.plan.queue and job.fraction is None]
        waiting = [job for job in waiting if job.waiter_count]
        return waiting.index(self) + 1 if self in waiting else 1

    def run(self) -> None:
        """Compute the result and resolve `future`."""
        try:
            self.future.set_result(self.store_result(self._compute()))
        except BaseException as error:
            self.future.set_exception(error)
        finally:
            with _lock:
                self._unregister_job()

    def _compute(self) -> Any:
        if self.plan.queue is None:
            return self.call.run()
        with self._reserve_memory():
            self.fraction = 0.0
            if self._is_only_page_job():
                return self.call.run(self._set_fraction)
            with workers.acquire_worker(is_urgent=self.plan.queue not in _LARGE_TABLE_QUEUES) as worker:
                return worker.run(self.call, RESULTS.budget, self._set_fraction, self._cancel_if_abandoned)

    def _is_only_page_job(self) -> bool:
        """Return whether this is the only unfinished job of `Queue.PAGE`, which then runs in the server itself.

        That saves the transfer. With other jobs it would hold the GIL that their transfers need.
        """
        with _lock:
            return [job for job in _jobs.values() if job.plan.queue is Queue.PAGE] == [self]

    def _set_fraction(self, fraction: float) -> None:
        self.fraction = min(fraction, 1.0)

    @contextmanager
    def _reserve_memory(self) -> Iterator[None]:
        """Wait for the plan's memory and hold it for the block. Raise `CancelledError` if the job is abandoned."""
        while not self._cancel_if_abandoned():
            if RESULTS.try_reserve(self.plan.memory_bytes):
                break
            time.sleep(workers.POLL_SECONDS)
        else:
            raise CancelledError
        try:
            yield
        finally:
            RESULTS.release(self.plan.memory_bytes)

    def _cancel_if_abandoned(self) -> bool:
        """Return whether no session waits for this job. If so, a later request for its result starts a new job."""
        with _lock:
            is_abandoned = not self.waiter_count and time.monotonic() > self.last_wait_time + _RESUME_TIMEOUT_SECONDS
            if is_abandoned:
                self._unregister_job()
            return is_abandoned

    def _unregister_job(self) -> None:
        if _jobs.get(self.key) is self:
            del _jobs[self.key]


def run_job(new_job: Job, on_wait: Callable[[Job], None]) -> CacheEntry:
    """Return the result of `new_job`, or of an earlier job with the same key.

    `on_wait` is called every `_STATUS_INTERVAL_SECONDS` until then, and may raise to stop waiting.
    """
    with _lock:
        if entry := RESULTS.get_entry(new_job.key):
            return entry
        job = _jobs.setdefault(new_job.key, new_job)
        job.waiter_count += 1
    try:
        if job is new_job and job.plan.queue:
            _executors[job.plan.queue].submit(job.run)
        elif job is new_job:
            job.run()
        while not wait([job.future], _STATUS_INTERVAL_SECONDS).done:
            on_wait(job)
        return job.future.result()
    finally:
        with _lock:
            job.waiter_count -= 1
            job.last_wait_time = time.monotonic()
