"""Joining concurrent requests into batches."""

from collections import deque
from collections.abc import Callable, Sequence
from concurrent.futures import Future, ThreadPoolExecutor
from typing import Any

Waiting = tuple[Sequence[Any], Future]


class Batcher:
    """Runs `work` on one thread, on the items of all the requests that arrived during its last call.

    A request to an idle server is not held back. `work` returns one result for each item. A request is
    never split, and `size` bounds the items of a batch of several.
    """

    def __init__(self, work: Callable[[list[Any]], Sequence[Any]], size: int) -> None:
        self._work, self._size = work, size
        self._waiting: deque[Waiting] = deque()
        self._thread = ThreadPoolExecutor(1)

    def submit(self, items: Sequence[Any]) -> Future:
        future: Future = Future()
        self._waiting.append((items, future))
        self._thread.submit(self._run_next)
        return future

    def _run_next(self) -> None:
        batch: list[Waiting] = []
        count = 0
        while self._waiting and (not batch or count + len(self._waiting[0][0]) <= self._size):
            items, future = self._waiting.popleft()
            if future.set_running_or_notify_cancel():
                batch.append((items, future))
                count += len(items)
        if batch:
            self._run(batch)

    def _run(self, batch: list[Waiting]) -> None:
        try:
            results = iter(self._work([item for items, _ in batch for item in items]))
        except Exception as error:
            if len(batch) == 1:
                batch[0][1].set_exception(error)
            else:  # only the request at fault fails
                for request in batch:
                    self._run([request])
            return
        for items, future in batch:
            future.set_result([next(results) for _ in items])
