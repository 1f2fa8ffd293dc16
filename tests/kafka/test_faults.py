import sys

import numpy as np
import pytest

from tests.support import faults
from tests.support.faults.storm import SHARES

SEED = 3

# The service, but committing each batch's offsets half a second after its outputs.
BROKEN_SERVICE = """
import time
from a2ing.cli import main
from a2ing.kafka.writer import Transactions

attach = Transactions.attach

def attach_to_a_later_transaction(self, offsets, group):
    self.commit()
    time.sleep(0.5)
    self.begin()
    attach(self, offsets, group)

Transactions.attach = attach_to_a_later_transaction
main(["serve"])
"""


@pytest.mark.timeout(900)
def test_every_guarantee_holds_through_each_kind_of_fault_and_accident(own_kafka, tmp_path):
    broker = own_kafka(brokers=3)
    twice = ["kill", "pause", "restart_broker"]
    schedule = np.random.default_rng(SEED).permutation([*SHARES, *twice]).tolist()

    report = faults.run(broker, tmp_path, schedule, 20_000, SEED, rate=400)

    assert report["violations"] == []
    assert report["answers"] > 200
    assert report["dead_letters"] >= 40
    calm = faults.calm_error(broker, tmp_path, 20_000, SEED, rate=2000)
    assert report["holdout_error"] <= calm + 0.015


@pytest.mark.timeout(600)
def test_the_checker_fails_when_transactions_are_broken(own_kafka, tmp_path):
    broker = own_kafka()
    command = [sys.executable, "-c", BROKEN_SERVICE]

    report = faults.run(broker, tmp_path, ["kill"] * 3, 2000, SEED, command=command, burst=1)

    broken = {violation.partition(":")[0] for violation in report["violations"]}
    assert {"predictions", "order"} <= broken
