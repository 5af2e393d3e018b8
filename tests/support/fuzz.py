"""Settings for property tests: seeded and quick, or N times as long with FUZZ=N."""

import os

from hypothesis import HealthCheck, settings


def examples(quick, **more):
    factor = int(os.environ.get("FUZZ", "1"))
    return settings(
        max_examples=quick * factor,
        derandomize=True,
        deadline=None,
        database=None,
        suppress_health_check=list(HealthCheck),
        **more,
    )
