"""Training, export and evaluation of tagstream models."""

import os

# Where cores are shared, as under a container's limit, torch's spinning threads make training many times slower.
# OpenMP reads this once, when torch is first imported.
os.environ.setdefault("OMP_WAIT_POLICY", "PASSIVE")
