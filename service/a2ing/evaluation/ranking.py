"""Rank methods over several data sets with the Friedman and Bonferroni-Dunn tests."""

from dataclasses import dataclass

import numpy as np
from scipy import stats

from a2ing.evaluation.interface import Floats


@dataclass(frozen=True)
class Ranking:
    """`p_value` is Friedman's, for "all methods are alike".

    A method differs from a control chosen beforehand when their mean ranks are at least
    `critical_difference` apart.
    """

    mean_ranks: Floats
    statistic: float
    p_value: float
    critical_difference: float


def rank_methods(errors: Floats, alpha: float = 0.05) -> Ranking:
    """`errors` has a row per data set and a column for each of three or more methods."""
    data_sets, methods = errors.shape
    friedman = stats.friedmanchisquare(*errors.T)
    # Two-sided, with alpha shared among the comparisons against the control.
    z = stats.norm.isf(alpha / (2 * (methods - 1)))
    return Ranking(
        mean_ranks=stats.rankdata(errors, axis=1).mean(axis=0),
        statistic=float(friedman.statistic),
        p_value=float(friedman.pvalue),
        critical_difference=float(z * np.sqrt(methods * (methods + 1) / (6 * data_sets))),
    )
