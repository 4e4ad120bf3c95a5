"""Parses and formats the n-gram lines of ARPA files. Scores here are base-10 logarithms."""

from cpython.conversion cimport PyOS_string_to_double
from libc.math cimport fabs, llround
from libc.stdint cimport int32_t, uint32_t
from libcpp.string cimport string
from libcpp.vector cimport vector

from ime_ext.core.vocabulary cimport NOT_FOUND, Vocabulary, WordIndex, find_word

cdef enum:
    DECIMALS = 6


cdef inline const char* skip_whitespace(const char* cursor) noexcept nogil:
    while cursor[0] == c" " or cursor[0] == c"\t":
        cursor += 1
    return cursor


cdef inline const char* find_field_end(const char* cursor) noexcept nogil:
    while cursor[0] != c" " and cursor[0] != c"\t" and cursor[0] != c"\n":
        cursor += 1
    return cursor


cdef const char* parse_number(const char* cursor, vector[float]& numbers) except NULL:
    """Append the field at `cursor` to `numbers`, and return the start of the next field."""
    cdef char* end
    cdef double number = PyOS_string_to_double(cursor, &end, NULL)
    if end != find_field_end(cursor) or not number < 1e4:  # also rejects NaN
        raise ValueError
    numbers.push_back(number)
    return skip_whitespace(end)


def parse_lines(str text not None, int order, WordIndex index not None) -> tuple:
    """Return the bytes of the word ids (int32), scores and back-off weights (float32) in `text`.

    Each non-blank line must be a score, `order` words of `index`, and an optional back-off weight.
    Otherwise it raises a `ValueError` whose message is the first bad line.
    """
    cdef bytes utf8 = (text + "\n").encode()
    cdef const char* cursor = utf8
    cdef const char* text_end = cursor + len(utf8)
    cdef const char* line = cursor
    cdef const char* field_end
    cdef vector[uint32_t] words
    cdef vector[float] scores, backoffs
    try:
        while cursor < text_end:
            line = cursor = skip_whitespace(cursor)
            if cursor[0] != c"\n":
                cursor = parse_number(cursor, scores)
                for _ in range(order):
                    field_end = find_field_end(cursor)
                    words.push_back(find_word(&index.vocabulary, cursor, field_end - cursor))
                    if words.back() == NOT_FOUND:
                        raise ValueError
                    cursor = skip_whitespace(field_end)
                if cursor[0] == c"\n":
                    backoffs.push_back(0)
                else:
                    cursor = parse_number(cursor, backoffs)
                if cursor[0] != c"\n":
                    raise ValueError
            cursor += 1
    except ValueError:
        raise ValueError(line[:text_end - line].partition(b"\n")[0].decode()) from None
    if scores.empty():
        return b"", b"", b""
    return (
        (<char*>words.data())[:words.size() * 4],
        (<char*>scores.data())[:scores.size() * 4],
        (<char*>backoffs.data())[:backoffs.size() * 4],
    )


cdef void append_number(string& output, double number) noexcept nogil:
    """Append `number` with `DECIMALS` decimals. Faster than printf, and locale-independent."""
    cdef char digits[32]
    cdef int digit_count = 0
    cdef long long scaled = llround(fabs(number) * 1e6)
    if number < 0 and scaled:
        output.push_back(c"-")
    while scaled or digit_count <= DECIMALS:
        digits[digit_count] = c"0" + scaled % 10
        scaled //= 10
        digit_count += 1
    while digit_count:
        if digit_count == DECIMALS:
            output.push_back(c".")
        digit_count -= 1
        output.push_back(digits[digit_count])


def format_lines(
    const int32_t[:, ::1] ngrams,
    const double[::1] scores,
    const double[::1] backoffs,
    WordIndex index not None,
) -> bytes:
    """Return an ARPA line for each row of word ids in `ngrams`. A weight of 0 is omitted."""
    cdef const Vocabulary* vocabulary = &index.vocabulary
    cdef string output
    cdef Py_ssize_t row, column
    cdef uint32_t start, word
    if not len(ngrams) == len(scores) == len(backoffs):
        raise ValueError(
            f"got {len(ngrams)} n-grams, {len(scores)} scores and {len(backoffs)} back-off weights"
        )
    for row in range(ngrams.shape[0]):
        append_number(output, scores[row])
        for column in range(ngrams.shape[1]):
            word = ngrams[row, column]
            if word >= vocabulary.size:
                raise IndexError(f"word id must be below {vocabulary.size}, got {word}")
            start = vocabulary.offsets[word]
            output.push_back(c" " if column else c"\t")
            output.append(vocabulary.text + start, vocabulary.offsets[word + 1] - start)
        if backoffs[row] != 0:
            output.push_back(c"\t")
            append_number(output, backoffs[row])
        output.push_back(c"\n")
    return output
