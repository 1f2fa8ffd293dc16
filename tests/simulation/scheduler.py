"""Threads and time under a seed's control: a thread is a greenlet, and waiting takes no time."""

import heapq
import itertools
import queue
import random
from collections import deque
from concurrent.futures import Future

from greenlet import GreenletExit, getcurrent, greenlet

EPOCH = 1_800_000_000.0


class Process:
    """Its threads die together, and pause together."""

    def __init__(self):
        self.alive = True
        self.paused_until = 0.0
        self.silent_since = None  # when it died or paused, and so stopped its heartbeats
        self.on_call = lambda: None  # run at each of its calls to Kafka


class Scheduler:
    def __init__(self, seed):
        self.random = random.Random(seed)
        self.now = 0.0
        self.errors = []
        self._main = getcurrent()
        self._due = []
        self._order = itertools.count()
        self._tasks = []

    @property
    def process(self):
        return getcurrent().process

    def spawn(self, work, process=None):
        def run():
            try:
                work()
            except Exception as error:
                if task.process.alive:
                    self.errors.append(error)

        task = greenlet(run, self._main)
        task.process, task.ticket = process or self.process, 0
        self._tasks.append(task)
        self.wake(task)
        return task

    def wake(self, task, after=0.0):
        """Only its latest wake-up counts."""
        task.ticket = next(self._order)
        heapq.heappush(self._due, (self.now + after, task.ticket, task))

    def sleep(self, seconds):
        task = getcurrent()
        if not task.process.alive:
            raise GreenletExit  # the clean-up of a killed process reaches nobody
        self.wake(task, seconds)
        self._main.switch()

    def kill(self, process):
        process.alive = False
        process.silent_since = process.silent_since or self.now

    def pause(self, process, seconds):
        process.paused_until = max(process.paused_until, self.now + seconds)
        process.silent_since = process.silent_since or self.now

    def run(self, work):
        """Until `work` returns."""
        first = self.spawn(work, Process())
        while not first.dead:
            self.now, ticket, task = heapq.heappop(self._due)
            process = task.process
            if ticket != task.ticket or not process.alive:
                continue
            if process.paused_until > self.now:
                self.wake(task, process.paused_until - self.now)
            else:
                process.silent_since = None
                task.switch()
        for task in self._tasks:
            task.process.alive = False
        for task in self._tasks:
            if task:
                task.throw()
        for task in self._tasks:
            vars(task).clear()  # the collector frees no cycle that runs through a greenlet


class Concurrency:
    """Stands in for the parts of time, threading, queue and concurrent.futures that a2ing uses."""

    Empty = queue.Empty
    Future = Future

    def __init__(self):
        self.scheduler = None

    def monotonic(self):
        return self.scheduler.now

    perf_counter = thread_time = monotonic

    def time(self):
        return EPOCH + self.scheduler.now

    def sleep(self, seconds):
        self.scheduler.sleep(seconds)

    def wait(self, futures, seconds):
        self.scheduler.sleep(seconds)

    def Event(self):
        return Event(self.scheduler)

    def Thread(self, target, **_):
        return Thread(self.scheduler, target)

    def Queue(self):
        return Queue(self.scheduler)

    def ThreadPoolExecutor(self, *_):
        return Executor(self.scheduler)


class Event:
    def __init__(self, scheduler):
        self._scheduler = scheduler
        self._waiting = []
        self._set = False

    def is_set(self):
        return self._set

    def set(self):
        self._set = True
        for task in self._waiting:
            self._scheduler.wake(task)

    def clear(self):
        self._set = False

    def wait(self, seconds=1e6):
        if not self._set:
            self._waiting.append(getcurrent())
            try:
                self._scheduler.sleep(seconds)
            finally:
                self._waiting.remove(getcurrent())
        return self._set


class Thread:
    def __init__(self, scheduler, target):
        self.start = lambda: scheduler.spawn(target)
        self.join = lambda _: scheduler.sleep(0)


class Queue:
    """Its reader is slow now and then, as a trainer is."""

    def __init__(self, scheduler):
        self.unfinished_tasks = 0
        self._scheduler = scheduler
        self._items = deque()
        self._filled = Event(scheduler)

    def qsize(self):
        return len(self._items)

    def empty(self):
        return not self._items

    def put(self, item):
        self._items.append(item)
        self.unfinished_tasks += 1
        self._filled.set()

    def get(self, timeout=1e6):
        if not self._items:
            self._filled.clear()
            if not self._filled.wait(timeout):
                raise queue.Empty
        if self._scheduler.random.random() < 0.1:
            self._scheduler.sleep(self._scheduler.random.expovariate(3))
        return self._items.popleft()

    def task_done(self):
        self.unfinished_tasks -= 1


class Executor:
    """With one thread."""

    def __init__(self, scheduler):
        self._jobs = Queue(scheduler)
        scheduler.spawn(self._work)

    def submit(self, job):
        future = Future()
        self._jobs.put((job, future))
        return future

    def shutdown(self, **_):
        pass

    def _work(self):
        while True:
            job, future = self._jobs.get()
            try:
                future.set_result(job())
            except Exception as error:
                future.set_exception(error)
