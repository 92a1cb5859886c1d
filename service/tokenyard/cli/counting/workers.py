"""Runs tasks on every core, once there have been enough of them to repay starting processes."""

import os
import signal
import sys
import threading
from collections import deque
from collections.abc import Callable, Generator, Iterable, Iterator
from typing import Any, TypeVar

from tokenyard.errors import TokenyardError

Task = TypeVar("Task")
Result = TypeVar("Result")

# These also load the tokenizer and warm its cache, which forked workers then share.
_TASKS_BEFORE_WORKERS = 4
_QUEUED_FOR_EACH_WORKER = 3

_work: Callable[[Any], Any]  # Set in each worker.


def map_in_order(work: Callable[[Task], Result], tasks: Iterable[Task], jobs: int) -> Generator[Result, None, None]:
    """Like `map`. It takes only a few tasks ahead of the results, so memory does not grow with their number."""
    tasks = iter(tasks)
    for done, task in enumerate(tasks, 1):
        yield work(task)
        if done == _TASKS_BEFORE_WORKERS and jobs > 1:
            yield from _map_in_workers(work, tasks, jobs)


def _map_in_workers(work: Callable[[Task], Result], tasks: Iterator[Task], jobs: int) -> Generator[Result, None, None]:
    from concurrent.futures import Future
    from concurrent.futures.process import BrokenProcessPool, ProcessPoolExecutor
    from multiprocessing import get_context

    # Only on Linux is forking safe. Elsewhere `work` is pickled, and each worker loads a tokenizer of its own.
    context = get_context("fork" if sys.platform == "linux" else "spawn")
    pool = ProcessPoolExecutor(jobs, context, _start_worker, (work,))
    pending: deque[Future[Result]] = deque()
    try:
        for task in tasks:
            pending.append(pool.submit(_run, task))
            if len(pending) > jobs * _QUEUED_FOR_EACH_WORKER:
                yield pending.popleft().result()
        while pending:
            yield pending.popleft().result()
    except BrokenProcessPool:
        raise TokenyardError("A worker process was killed, perhaps for want of memory. Try a lower --jobs.") from None
    finally:
        pool.shutdown(cancel_futures=True)


def _start_worker(work: Callable[[Any], Any]) -> None:
    global _work
    _work = work
    signal.signal(signal.SIGINT, signal.SIG_IGN)  # Ctrl-C reaches every process, and the parent acts on it.
    threading.Thread(target=_exit_with_parent, daemon=True).start()


def _exit_with_parent() -> None:
    from multiprocessing import parent_process

    if parent := parent_process():
        parent.join()
        os._exit(1)


def _run(task: Any) -> Any:
    return _work(task)
