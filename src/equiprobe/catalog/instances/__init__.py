"""The instances in the paper's proofs, with the algorithms that those use."""

import numpy as np

Seed = np.random.Generator | int | None
