"""The faults: each is a method that takes the number of a worker, or of a broker."""

import signal
import time

import numpy as np

from tests.support.checker import REVERTED
from tests.support.deployment import A2ING, WorkerProcess, wait_for
from tests.support.faults.traffic import PARTITIONS, Traffic

SESSION_SECONDS = 2
PAUSE_SECONDS = SESSION_SECONDS + 1
SHARES = {
    "kill": 0.3,
    "pause": 0.16,
    "terminate": 0.2,
    "scale": 0.08,
    "restart_broker": 0.02,
    "delete_group": 0.03,
    "recreate_features": 0.04,
    "recreate_labels": 0.02,
    "add_partitions": 0.04,
    "flood": 0.04,
    "rebuild": 0.03,
    "revert": 0.04,
}
# A worker that is starting exits without a broker, and would itself make a topic that is missing.
ALONE = {"restart_broker", "recreate_features", "recreate_labels"}
REVERT = ("revert", "--since=2000-01-01T00:00:00Z", f"--by={REVERTED}", "--yes")


class Storm:
    def __init__(self, deployment, broker, seed, rate, command=None):
        self.exits = set()
        self.commands = []
        self.deleted = {"features": [], "labels": []}  # the records of each deleted topic
        self.group_deleted_at = []
        self.most_pending = 0
        self._deployment = deployment
        self._broker = broker
        self._command = command
        self._rng = np.random.default_rng(seed)
        self._restarts = 0
        self.workers = [self._spawn() for _ in range(3)]
        self._wait_until_shared(self.workers, PARTITIONS)
        self.traffic = Traffic(deployment, seed, rate)

    def _spawn(self):
        return self._deployment.spawn(self._command)

    def strike(self, fault):
        time.sleep(self._rng.uniform(0, 0.6))
        getattr(self, fault)(int(self._rng.integers(3)))

    def _wait_until_shared(self, workers, partitions):
        def shared_out():
            for each in workers:
                assert each.process.poll() is None, each.log[-3000:]
            shares = [each.metric("a2ing_assigned_partitions") for each in workers]
            return sum(shares) == partitions and max(shares) - min(shares) <= 1

        wait_for(shared_out, 180)

    def wait_for_predictions(self):
        """From every worker, so that the next fault meets work in progress."""
        self._wait_until_shared(self.workers, self.traffic.partitions)
        counts = [worker.metric("a2ing_records_total") for worker in self.workers]
        for worker, before in zip(self.workers, counts, strict=True):
            wait_for(lambda w=worker, b=before: w.metric("a2ing_records_total") > b, 180)
            self.most_pending = max(self.most_pending, worker.metric("a2ing_pending_requests"))

    def kill(self, victim):
        self.workers[victim].kill()
        self.workers[victim] = self._spawn()

    def terminate(self, victim):
        self._stop([self.workers[victim]])
        self.workers[victim] = self._spawn()

    def _stop(self, workers):
        for worker in workers:
            worker.signal(signal.SIGTERM)
        self.exits |= {worker.process.wait(20) for worker in workers}

    def pause(self, victim):
        self.workers[victim].signal(signal.SIGSTOP)
        time.sleep(PAUSE_SECONDS)
        self.workers[victim].signal(signal.SIGCONT)

    def scale(self, survivor):
        kept = self.workers.pop(survivor)
        self._stop(self.workers)
        self._wait_until_shared([kept], self.traffic.partitions)
        self.workers = [kept, self._spawn(), self._spawn()]

    def restart_broker(self, choice):
        node = choice % len(self._broker.addresses)
        self._restarts += 1
        self._broker.stop(node) if self._restarts % 2 else self._broker.kill(node)
        self._broker.start(node)

    def delete_group(self, victim):
        self.workers.pop(victim).kill()
        self._stop(self.workers)
        self._deployment.delete_group()
        self.group_deleted_at.append(time.time())
        self.workers = [self._spawn() for _ in range(3)]

    def recreate_features(self, victim):
        """Without waiting for the workers, one of which sleeps through it."""
        with self.traffic.halted():
            self.workers[victim].signal(signal.SIGSTOP)
            self._recreate("features", PARTITIONS)
            self.traffic.partitions = PARTITIONS
            self.traffic.send(3000)
        self.workers[victim].signal(signal.SIGCONT)

    def recreate_labels(self, _):
        """Once they are read, since no label may be lost. The new topic soon outgrows the old."""
        for running in self.commands:
            running.process.wait(300)
        with self.traffic.halted():
            self._deployment.settle()
            self._recreate("labels", 1)
            self.traffic.flood()

    def _recreate(self, role, partitions):
        self.deleted[role].append(self._deployment.tail(role).drain())
        self._deployment.recreate(role, partitions, replicas=len(self._broker.addresses))

    def add_partitions(self, _):
        with self.traffic.halted():
            self._deployment.add_partitions("features", self.traffic.partitions + 1)
            self.traffic.partitions += 1

    def flood(self, _):
        self.traffic.flood()

    def rebuild(self, _):
        self._run_beside("rebuild")

    def revert(self, _):
        self.traffic.vandalise()
        with self.traffic.halted():
            self._run_beside(*REVERT)

    def _run_beside(self, *arguments):
        """The next faults land on it, so it may fail. It must leave no harm."""
        log = self._deployment.folder / f"{arguments[0]}-{len(self.commands)}.log"
        command = ["sh", "-c", 'exec "$@" >/dev/null', "-", *A2ING, *arguments]
        self.commands.append(WorkerProcess(command, self._deployment.environment(), log))

    def finish(self):
        """Return how many of the rebuilds and reverts succeeded."""
        succeeded = sum(running.process.wait(300) == 0 for running in self.commands)
        self.traffic.finish()
        finished = self._deployment.run(*REVERT)
        assert finished.returncode == 0, finished.stderr
        self._deployment.settle()
        return succeeded
