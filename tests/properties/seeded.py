from hypothesis import HealthCheck, settings

# The same examples at every run, however slow the machine.
seeded = settings(derandomize=True, database=None, deadline=None, suppress_health_check=[HealthCheck.too_slow])
