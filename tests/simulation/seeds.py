"""Runs schedules in a pool's process, which cannot import a package's `__main__`."""

from collections import Counter

from threadpoolctl import threadpool_limits

from tests.simulation.schedule import Schedule
from tests.simulation.world import World


def run_seeds(seeds):
    faults, failed = Counter(), {}
    with threadpool_limits(1), World().installed() as world:
        for seed in seeds:
            schedule = Schedule(world, seed)
            if found := schedule.run():
                failed[seed] = found
            faults.update(schedule.faults)
    return faults, failed
