# Sorts the few hundred scored items of one search step, in time that is nearly linear.

from libc.math cimport INFINITY
from libc.stdint cimport uint32_t
from libcpp.vector cimport vector

cdef struct ScoredIndex:
    float score
    int index

cdef struct ScoreOrder:  # reused between sorts, so that they do not allocate
    vector[ScoredIndex] items
    vector[ScoredIndex] unsorted_items
    vector[uint32_t] bucket_starts


cdef inline uint32_t get_bucket(float position, uint32_t bucket_count) noexcept nogil:
    """Truncate a non-negative `position`. Infinity and NaN go to the last bucket."""
    return <uint32_t>position if position < bucket_count - 1 else bucket_count - 1


cdef inline void sort_by_score(ScoreOrder* order) noexcept nogil:
    """Sort `order.items` by descending score. Ties keep their order.

    It is a bucket sort, because a comparison sort of so few items is bound by mispredictions.
    """
    cdef uint32_t count = order.items.size(), bucket_count = 4 * count, i, j
    cdef float highest = -INFINITY, lowest = INFINITY
    cdef ScoredIndex item
    if count < 2:
        return
    order.unsorted_items.swap(order.items)
    order.items.resize(count)
    order.bucket_starts.assign(bucket_count + 1, 0)
    cdef const ScoredIndex* unsorted = order.unsorted_items.data()
    cdef ScoredIndex* items = order.items.data()
    cdef uint32_t* starts = order.bucket_starts.data()
    for i in range(count):
        highest = max(highest, unsorted[i].score)
        if unsorted[i].score > -INFINITY:
            lowest = min(lowest, unsorted[i].score)
    cdef float scale = bucket_count / (highest - lowest + <float>1e-3)
    for i in range(count):
        starts[get_bucket((highest - unsorted[i].score) * scale, bucket_count) + 1] += 1
    for i in range(bucket_count):
        starts[i + 1] += starts[i]
    for i in range(count):
        j = get_bucket((highest - unsorted[i].score) * scale, bucket_count)
        items[starts[j]] = unsorted[i]
        starts[j] += 1
    for i in range(1, count):
        item, j = items[i], i
        while j and items[j - 1].score < item.score:
            items[j] = items[j - 1]
            j -= 1
        items[j] = item
