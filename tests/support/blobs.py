"""Round, well separated classes, for tests that need to know the right answer."""

import numpy as np

from a2ing import Learner

WIDTH = 12


def blobs(classes, size, seed=0):
    """Draw `size` rows evenly from these classes. Class c lies 8 out along axis c."""
    rng = np.random.default_rng([seed, size, *classes])
    y = rng.permutation(np.resize(classes, size))
    return (8 * np.eye(WIDTH)[y] + rng.normal(size=(size, WIDTH))).astype(np.float32), y


def taught(classes=(0, 1, 2), size=300, **options):
    learner = Learner(**options)
    learner.teach(*blobs(classes, size, seed=99))
    return learner
