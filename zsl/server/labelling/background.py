"""The work that goes on while the user looks at a screen: reading images, saving and rescoring."""

import time
import traceback
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from threading import Event, Thread

from zsl.errors import ZslError
from zsl.features.images.base import ImageFeatures
from zsl.server.labelling.session import Session

PAUSE = 0.3  # seconds, when a job has nothing to do
RETRY = 3.0  # seconds, after a job has failed
SCORED_AT_ONCE = 250
READ_AT_ONCE = 4, 2048  # the fewest and the most; a step should take about a second


@contextmanager
def working(session: Session, extractor: ImageFeatures) -> Iterator[None]:
    """Run the jobs during the block, and save the model after it."""
    stop = Event()
    jobs = {"reading": _Reading(session, extractor), "upkeep": _Upkeep(session)}
    threads = [Thread(target=_repeat, args=(session, *job, stop), daemon=True) for job in jobs.items()]
    for thread in threads:
        thread.start()
    try:
        yield
    finally:
        stop.set()
        try:
            if not session.store.is_saved:
                session.store.save()
        finally:
            for thread in threads:
                thread.join()


def _repeat(session: Session, name: str, step: Callable[[], bool], stop: Event) -> None:
    """`step` says whether it found work. The page shows a fault until a later step succeeds."""
    pause = 0.0
    while not stop.wait(pause):
        try:
            pause = 0 if step() else PAUSE
            session.faults.pop(name, None)
        except Exception as error:
            if not isinstance(error, ZslError | OSError) and name not in session.faults:
                traceback.print_exc()
            session.faults[name], pause = str(error), RETRY


class _Reading:
    def __init__(self, session: Session, extractor: ImageFeatures) -> None:
        self.session, self.extractor, self.count = session, extractor, READ_AT_ONCE[0]

    def __call__(self) -> bool:
        if self.session.pile.is_read:
            return False
        start = time.monotonic()
        for block in self.session.pile.extract_next(self.count, self.extractor):
            self.session.add_images(block)
        if self.session.pile.is_read:
            self.session.learn()
        fewest, most = READ_AT_ONCE
        self.count = (
            min(2 * self.count, most) if time.monotonic() - start < 1 else max(self.count // 2, fewest)
        )
        return True


class _Upkeep:
    def __init__(self, session: Session) -> None:
        self.session, self.version = session, -1

    def __call__(self) -> bool:
        store, scores = self.session.store, self.session.scores
        if self.version != store.version:  # pause first, so that the next screen does not wait for a save
            self.version = store.version
            return False
        if not store.is_saved:
            self.session.learn()
            store.save()
            return True
        with store.lock:  # a screen that is being made has the processor first
            stale = scores.stale()[:SCORED_AT_ONCE]
        scores.update(stale)
        return len(stale) > 0
