"""The feature matrix of an n-best list, and the features that the decoder itself provides."""

cimport cython
from libc.math cimport exp, log
from libc.stdint cimport uint64_t
from libcpp.vector cimport vector

from ime_ext.decoder.nbest cimport Hypothesis
from ime_ext.decoder.syllable_graph cimport ABBREVIATED, CORRECTED, LETTER

cdef extern from *:
    int popcount "__builtin_popcountll"(uint64_t) noexcept nogil

cdef double CONTINUATION_PROBABILITY = 0.135  # that the input stops short of the end of a clause
cdef int INEXACT_FLAGS = ABBREVIATED | CORRECTED | LETTER
cdef int MIN_ACRONYM_LENGTH = 4  # shorter ones are too often the initials of a common word

cdef struct NamedValue:
    const char* name
    double value


cdef void compute_decoder_features(
    Hypothesis hypothesis, bint is_exact_pinyin, vector[NamedValue]& row
) noexcept:
    """Replace `row` with the decoder's features. To add a feature, add one line here.

    The names are those of `.weights` files; docs/reference/reranker.md defines each one. The order
    is the order of summation in `FeatureMatrix.compute_scores`. `is_exact_pinyin` is whether the
    keys also spell complete syllables, as four consonants often do in shuangpin.
    """
    cdef float spelling_score = hypothesis.score - hypothesis.ngram_score - hypothesis.cache_score
    cdef double end_log_prob = hypothesis.clause_end_log_prob
    cdef double possible_end = log(exp(hypothesis.clause_end_log_prob) + CONTINUATION_PROBABILITY)
    row.clear()
    add_feature(row, "trigram", hypothesis.ngram_score)
    add_feature(row, "spelling", spelling_score)
    add_feature(row, "learned", hypothesis.cache_score)
    add_feature(row, "ending", end_log_prob * hypothesis.clause_end_weight)
    add_feature(row, "words", hypothesis.word_count)
    add_feature(row, "characters", hypothesis.hanzi_count)
    add_feature(row, "abbreviated", hypothesis.flags & ABBREVIATED != 0)
    add_feature(row, "corrected", hypothesis.flags & CORRECTED != 0)
    add_feature(row, "latin", hypothesis.flags & LETTER != 0)
    add_feature(row, "misread", hypothesis.reading_conflict_count)
    add_feature(row, "frequency", hypothesis.unigram_log_prob)
    add_feature(row, "lone_characters", len(hypothesis.single_character_words or ""))
    add_feature(row, "possible_ending", possible_end * (1 - hypothesis.clause_end_weight))
    add_feature(row, "parted", hypothesis.split_syllable_count)
    add_feature(row, "new_pairs", popcount(hypothesis.unseen_bigram_mask))
    add_feature(row, "one_word", hypothesis.word_count == 1)
    add_feature(row, "abbreviated_keys", hypothesis.abbreviated_key_count)
    add_feature(row, "latin_letters", hypothesis.latin_letter_count)
    add_feature(row, "latin_unknown", hypothesis.literal_count)
    add_feature(row, "latin_spelling", hypothesis.latin_log_prob)
    add_feature(row, "latin_context", hypothesis.latin_context_score)
    add_feature(row, "acronym", not is_exact_pinyin and is_acronym(hypothesis))
    add_feature(row, "names", hypothesis.name_count)


cdef bint is_acronym(Hypothesis hypothesis) noexcept:
    """Whether it is one known Latin word of at least `MIN_ACRONYM_LENGTH` letters, none a vowel."""
    cdef Py_UCS4 letter
    if hypothesis.word_count != 1 or hypothesis.literal_count:
        return False
    if hypothesis.latin_letter_count < MIN_ACRONYM_LENGTH:
        return False
    for letter in hypothesis.text:
        if letter in "aeiouAEIOU":
            return False
    return True


cdef inline void add_feature(vector[NamedValue]& row, const char* name, double value) noexcept:
    row.push_back(NamedValue(name, value))


cdef tuple list_decoder_features():
    cdef vector[NamedValue] row
    compute_decoder_features(Hypothesis(), False, row)
    return tuple([row[i].name.decode("ascii") for i in range(row.size())])


DECODER_FEATURES = list_decoder_features()


@cython.final
cdef class FeatureMatrix:
    """An immutable matrix with one row per hypothesis and one named column per feature.

    The columns are `DECODER_FEATURES`, then those of `columns`, which maps each further feature's
    name to one value per hypothesis.
    """

    cdef readonly tuple names
    cdef size_t row_count
    cdef vector[double] values  # column-major

    def __init__(self, hypotheses, columns):
        cdef vector[NamedValue] row
        cdef size_t row_index, column_index
        cdef bint is_exact_pinyin = False
        self.names, self.row_count = DECODER_FEATURES, len(hypotheses)
        self.values.reserve(self.row_count * (len(self.names) + len(columns)))
        self.values.resize(self.row_count * len(self.names))
        for row_index in range(self.row_count):
            hypothesis = hypotheses[row_index]
            if not isinstance(hypothesis, Hypothesis):
                raise TypeError(f"hypotheses[{row_index}] is not a Hypothesis: {hypothesis!r}")
            is_exact_pinyin |= not (<Hypothesis>hypothesis).flags & INEXACT_FLAGS
        for row_index in range(self.row_count):
            compute_decoder_features(<Hypothesis?>hypotheses[row_index], is_exact_pinyin, row)
            for column_index in range(row.size()):
                self.values[column_index * self.row_count + row_index] = row[column_index].value
        self.append_columns(columns)

    def __getitem__(self, str name):
        """Return the column `name` as a list, or raise `KeyError`."""
        if name not in self.names:
            raise KeyError(name)
        cdef size_t begin = self.names.index(name) * self.row_count, i
        return [self.values[begin + i] for i in range(self.row_count)]

    def with_columns(self, columns, rows=None):
        """Return a new matrix of `rows` (by default all), with `columns` after this one's."""
        cdef vector[size_t] indices = range(self.row_count) if rows is None else rows
        cdef FeatureMatrix result = FeatureMatrix.__new__(FeatureMatrix)
        cdef size_t column_index, index
        for index in indices:
            if index >= self.row_count:
                raise IndexError(f"row {index} is not in a matrix of {self.row_count} rows")
        result.names, result.row_count = self.names, indices.size()
        result.values.reserve(indices.size() * (len(self.names) + len(columns)))
        for column_index in range(<size_t>len(self.names)):
            for index in indices:
                result.values.push_back(self.values[column_index * self.row_count + index])
        result.append_columns(columns)
        return result

    def compute_scores(self, weights) -> list:
        """Return each row's weighted sum, in column order. A missing weight is 0."""
        cdef vector[double] scores = vector[double](self.row_count, 0)
        cdef const double* column = self.values.data()
        cdef double weight
        cdef size_t i
        for name in self.names:
            weight = weights.get(name, 0)
            for i in range(self.row_count):
                scores[i] += weight * column[i]
            column += self.row_count
        return scores

    cdef int append_columns(self, columns) except -1:
        cdef double value
        for name, column in columns.items():
            if <size_t>len(column) != self.row_count:
                raise ValueError(
                    f"feature {name!r} has {len(column)} values for {self.row_count} hypotheses"
                )
            for value in column:
                self.values.push_back(value)
        self.names += tuple(columns)
        return 0
