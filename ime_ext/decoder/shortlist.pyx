"""The scores of an n-best list, while successive ranking passes rescore ever fewer hypotheses."""

cimport cython
from libc.math cimport INFINITY, exp, log
from libcpp.algorithm cimport sort
from libcpp.pair cimport pair
from libcpp.vector cimport vector


cdef double log_sum_exp(const vector[double]& values) noexcept nogil:
    cdef double maximum = -INFINITY, total = 0
    cdef size_t i
    for i in range(values.size()):
        maximum = max(maximum, values[i])
    for i in range(values.size()):
        total += exp(values[i] - maximum)
    return maximum + log(total)


cdef vector[pair[double, size_t]] sort_by_score(const vector[double]& scores) noexcept nogil:
    """Return (negated score, index) pairs, best first. Ties keep their order."""
    cdef vector[pair[double, size_t]] order
    cdef size_t i
    order.reserve(scores.size())
    for i in range(scores.size()):  # NaN, from a corrupt model, would make the sort undefined
        order.push_back(pair[double, size_t](-scores[i] if scores[i] == scores[i] else INFINITY, i))
    sort(order.begin(), order.end())
    return order


def rank_hypotheses(hypotheses, vector[double] scores) -> list:
    """Pair each hypothesis with its score, best first. Ties keep the order of `hypotheses`."""
    cdef vector[pair[double, size_t]] order = sort_by_score(scores)
    return [(scores[item.second], hypotheses[item.second]) for item in order]


@cython.final
cdef class Shortlist:
    """A subset of an n-best list, which starts as the whole list with the first pass's `scores`.

    Scores are unnormalised log probabilities.
    """

    cdef readonly vector[double] scores  # of the whole list
    cdef vector[size_t] members  # ascending indices in `scores`

    def __init__(self, vector[double] scores):
        cdef size_t index
        self.scores.swap(scores)
        for index in range(self.scores.size()):
            self.members.push_back(index)

    def prune(self, double margin, size_t max_count) -> list:
        """Keep at most `max_count` members, which are within `margin` of the best member.

        Returns their ascending positions among the previous members.
        """
        cdef vector[pair[double, size_t]] order = sort_by_score(self.get_member_scores())
        cdef vector[size_t] positions
        cdef size_t i
        for i in range(min(max_count, order.size())):
            if order[i].first <= order[0].first + margin:
                positions.push_back(order[i].second)
        sort(positions.begin(), positions.end())
        for i in range(positions.size()):
            self.members[i] = self.members[positions[i]]
        self.members.resize(positions.size())
        return positions

    def rescore(self, vector[double] member_scores):
        """Replace the members' scores, shifted so that their total probability stays the same."""
        if member_scores.size() != self.members.size():
            raise ValueError(f"expected {self.members.size()} scores, got {member_scores.size()}")
        cdef double offset = log_sum_exp(self.get_member_scores()) - log_sum_exp(member_scores)
        cdef size_t i
        for i in range(self.members.size()):
            self.scores[self.members[i]] = member_scores[i] + offset

    cdef vector[double] get_member_scores(self) noexcept:
        cdef vector[double] member_scores
        cdef size_t index
        member_scores.reserve(self.members.size())
        for index in self.members:
            member_scores.push_back(self.scores[index])
        return member_scores
