"""A forked process that says when each of its writes begins and ends, so that `kill -9` can be aimed inside one."""

import time
from collections import Counter
from contextlib import contextmanager, suppress
from functools import wraps

from tests.support.forking import CONTEXT

_PATIENCE_SECONDS = 120
_OVERSHOOT = 1.2  # Some kills should come just after a commit, and before its answer.


class Rounds:
    """Counts kills by the kind of write that they were aimed at, and learns how long each kind takes."""

    def __init__(self):
        self.aimed, self.inside, self.seconds = Counter(), Counter(), {}


class Victim:
    """Runs `work(reporter, *arguments)`. What that tells its reporter ends up in `told`."""

    def __init__(self, rounds, work, *arguments):
        self._rounds, self._began, self.told = rounds, {}, []
        self._messages, sending = CONTEXT.Pipe(duplex=False)
        self._process = CONTEXT.Process(target=work, args=(Reporter(sending), *arguments), daemon=True)
        self._process.start()
        sending.close()

    def writes(self):
        """The kind of each write as it begins, until the process ends."""
        with suppress(EOFError):
            while True:
                assert self._messages.poll(_PATIENCE_SECONDS), "the process hangs"
                event, value, moment = self._messages.recv()
                if event == "told":
                    self.told.append(value)
                elif event == "ended":
                    self._rounds.seconds[value] = moment - self._began.pop(value)
                else:
                    self._began[value] = moment
                    yield value

    def kill_within(self, kind, chance):
        """For a write that has just begun."""
        moment = self._began[kind] + chance.uniform(0, _OVERSHOOT * self._rounds.seconds.get(kind, 0))
        time.sleep(max(moment - time.monotonic(), 0))
        self.kill()
        self._rounds.aimed[kind] += 1
        self._rounds.inside[kind] += bool(self._began)

    def kill(self):
        self._process.kill()
        self.wait()

    def wait_until_told(self):
        """For the first message of a process that writes nothing before it."""
        self.told.append(self._messages.recv()[1])

    def wait(self):
        for _ in self.writes():
            pass
        self._process.join()
        assert self._process.exitcode <= 0, "the process failed by itself: see its standard error"


class Reporter:
    """The victim's own end."""

    def __init__(self, sending):
        self._sending, self._kind = sending, None

    def tell(self, value):
        self._send("told", value)

    def now_in(self, kind):
        """Ends the write that is under way, and begins one of this kind unless it is None."""
        if self._kind:
            self._send("ended", self._kind)
        self._kind = kind
        if kind:
            self._send("began", kind)

    @contextmanager
    def writing(self, kind):
        """A write within another is a part of it."""
        if self._kind:
            yield
            return
        self.now_in(kind)
        try:
            yield
        finally:
            self.now_in(None)

    def watch(self, owner, method, kind):
        """Reports each call of a class's method as a write."""
        unwatched = getattr(owner, method)

        @wraps(unwatched)
        def watched(*arguments, **keywords):
            with self.writing(kind):
                return unwatched(*arguments, **keywords)

        setattr(owner, method, watched)

    def _send(self, event, value):
        self._sending.send((event, value, time.monotonic()))
