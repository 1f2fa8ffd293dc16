"""Discovery: group novel records, and notice when a group looks like a class."""

from a2ing.learning.clusters.pool import Clusters
from a2ing.learning.clusters.suspected import SuspectedClasses

__all__ = ["Clusters", "SuspectedClasses"]
