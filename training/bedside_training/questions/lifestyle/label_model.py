"""From the rules' votes to one label for each sentence and factor."""

from collections import Counter
from collections.abc import Iterable, Mapping
from math import log

from bedside_runtime.questions.lifestyle.config import UNKNOWN
from bedside_training.questions.lifestyle.voting import Votes

type Shares = Mapping[str, float]
"""Each status's share of a label."""

# Until a rule has been seen beside others, it is taken to be right four times in five.
_PRIOR_AGREED, _PRIOR_VOTED = 4, 5
_MIN_WEIGHT = 0.1


class LabelModel:
    """A vote in which each rule weighs by how often it agrees with the others.

    Only a status that some rule voted for gets a share, so unanimous rules are never overturned.
    """

    def __init__(self, ballots: Iterable[Votes] = ()) -> None:
        self._voted, self._agreed = Counter[int](), Counter[int]()
        for votes in ballots:
            tally = Counter(votes.values())
            for rule, status in votes.items() if len(votes) > 1 else ():
                self._voted[rule] += len(votes) - 1
                self._agreed[rule] += tally[status] - 1

    def shares(self, votes: Votes) -> Shares:
        """A rule that saw only advice or a relative does not contradict one that saw the patient's habit."""
        stated = {rule: status for rule, status in votes.items() if status != UNKNOWN}
        weights: dict[str, float] = {}
        for rule, status in sorted(stated.items()):
            weights[status] = weights.get(status, 0) + self._weight(rule)
        return {status: each / sum(weights.values()) for status, each in weights.items()} or {UNKNOWN: 1.0}

    def status(self, votes: Votes) -> str:
        shares = self.shares(votes)
        return max(shares, key=shares.__getitem__)

    def _weight(self, rule: int) -> float:
        accuracy = (self._agreed[rule] + _PRIOR_AGREED) / (self._voted[rule] + _PRIOR_VOTED)
        return max(_MIN_WEIGHT, log(accuracy / (1 - accuracy)))
