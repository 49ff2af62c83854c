"""The options of fitting a model, and of finding outliers with one."""

from collections.abc import Sequence
from typing import Literal, TypedDict


class MarkovOptions(TypedDict, total=False):
    """How to fit a Markov chain."""

    memory: int
    """How many earlier events the next one depends on: the order. Default 1."""
    smoothing: float
    """How much weight a context gives to shorter ones; 0 keeps the bare frequencies. Default 1."""
    end_state: bool
    """Whether the chain also learns where sequences end. Default true."""


class HMMOptions(TypedDict, total=False):
    """How to fit a hidden Markov model."""

    states: int | Sequence[int]
    """The number of hidden states, or several to choose from by BIC. Default 2 to 5."""
    max_iter: int
    """The most rounds of each start. Default 200."""
    tol: float
    """A start has converged when a round gains less log-likelihood per event. Default 1e-5."""
    restarts: int
    """How many random starts to try. Default 4."""
    seed: int
    """Decides the random starts. Default 0."""
    smoothing: float
    """A count that is added to every start, transition and emission. Default 0.01."""


class OutlierOptions(HMMOptions, total=False):
    """How to find odd sequences. The HMM has 8 `states`, 2 `restarts` and a looser `tol`."""

    method: Literal["markov", "hmm", "neighbors"]
    """Surprise under a Markov chain (the default) or an HMM, or distance to the nearest others."""
    memory: int | None
    """The order of the chain. By default the one from 1 to 5 that best predicts the data."""
    k: int
    """How many nearest neighbours to average over. Default 5."""
    smoothing: float
    """As in `fit_markov`, default 1, or with the method "hmm" as in `fit_hmm`, default 0.01."""
