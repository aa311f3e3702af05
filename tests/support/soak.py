"""The size of the evidence: quick and the same each time in CI, and long with a new seed under `make soak`."""

import os

from hypothesis import HealthCheck, settings

SOAK_SEED = os.environ.get("SOAK_SEED")
SEED = SOAK_SEED or "ci"


def sized(quick, long):
    return long if SOAK_SEED else quick


def examples(quick, long, **more):
    return settings(
        max_examples=sized(quick, long),
        derandomize=not SOAK_SEED,
        database=None,
        deadline=None,
        suppress_health_check=list(HealthCheck),
        **more,
    )
