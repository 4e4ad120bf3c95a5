"""Maps words to ids and back, through a hash table that is used directly from a mapped file."""

from libcpp.string cimport string
from libcpp.vector cimport vector

from ime_ext.core.tokenizer cimport WordCache, get_whitespace_size, read_word

MAX_WORDS = ID_MASK - 1

cdef enum:  # in a `VocabularyBuilder`
    BEGIN_ID = 0
    END_ID = 1


cdef const void* get_section_items(object section, size_t item_size, uint32_t* count) except? NULL:
    """Return a pointer to a section's items of `item_size` bytes, and store their number.

    The caller must keep `section` alive. Raises `ValueError` for a bad size or alignment.
    """
    cdef const uint8_t[::1] view = section
    cdef size_t size = view.shape[0]
    cdef const uint8_t* items = &view[0]
    if size % item_size:
        raise ValueError(f"size must be a multiple of {item_size} bytes, got {size}")
    if size // item_size > NOT_FOUND:
        raise ValueError(f"item count must be at most {NOT_FOUND}, got {size // item_size}")
    if item_size > 1 and <size_t>items % 4:
        raise ValueError(f"address must be a multiple of 4, got remainder {<size_t>items % 4}")
    count[0] = size // item_size
    return items


cdef const void* get_named_section(
    dict sections, str name, size_t item_size, uint32_t* count
) except? NULL:
    """Do `get_section_items` on `sections[name]`, with `name` in the message of any error."""
    if name not in sections:
        raise ValueError(f"section {name!r} is missing")
    try:
        return get_section_items(sections[name], item_size, count)
    except ValueError as error:
        raise ValueError(f"section {name!r}: {error}") from None


cdef void insert_word(vector[uint32_t]& slots, uint64_t word_hash, uint32_t word_id) noexcept nogil:
    cdef uint32_t index = reduce_hash(word_hash, slots.size())
    while slots[index]:
        index = index + 1 if index + 1 < slots.size() else 0
    slots[index] = <uint32_t><uint8_t>word_hash << ID_BITS | word_id + 1


def index_words(words) -> dict:
    """Build the sections of a `WordIndex`. `words` must be distinct, and their order gives ids."""
    cdef list encoded_words = [word.encode() for word in words]
    cdef vector[uint32_t] offsets = [0]
    cdef vector[uint32_t] slots = vector[uint32_t](len(encoded_words) * 4 // 3 + 1)
    cdef vector[uint8_t] prefix_filter = vector[uint8_t](len(encoded_words) + 1)
    cdef bytes encoded
    cdef const char* utf8
    cdef uint64_t word_hash
    cdef uint32_t bit, character_count
    cdef Py_ssize_t i
    if len(encoded_words) > MAX_WORDS:
        raise OverflowError(f"a model holds at most {MAX_WORDS} words, got {len(encoded_words)}")
    for encoded in encoded_words:
        utf8, word_hash, character_count = encoded, 0, 0
        for i in range(len(encoded)):
            if starts_character(utf8[i]):
                if character_count >= 2:
                    bit = reduce_hash(word_hash, prefix_filter.size() * 8)
                    prefix_filter[bit >> 3] |= 1 << (bit & 7)
                character_count += 1
            word_hash = extend_hash(word_hash, utf8 + i, 1)
        insert_word(slots, word_hash, offsets.size() - 1)
        offsets.push_back(offsets.back() + len(encoded))
    return {
        "word_text": b"".join(encoded_words),
        "word_offsets": (<char*>offsets.data())[:offsets.size() * 4],
        "word_slots": (<char*>slots.data())[:slots.size() * 4],
        "word_prefixes": (<char*>prefix_filter.data())[:prefix_filter.size()],
    }


cdef check_item_count(str name, uint32_t count, uint32_t max_count):
    if not 1 <= count <= max_count:
        raise ValueError(f"section {name!r}: item count must be 1 to {max_count}, got {count}")


cdef class WordIndex:
    """A view of the sections that `index_words` built. Raises `ValueError` for a bad size."""

    def __cinit__(self, sections):
        cdef Vocabulary* view = &self.vocabulary
        cdef uint32_t offset_count, filter_size
        self.sections = sections = dict(sections)
        view.text = <const char*>get_named_section(sections, "word_text", 1, &view.text_size)
        view.offsets = <uint32_t*>get_named_section(sections, "word_offsets", 4, &offset_count)
        view.slots = <uint32_t*>get_named_section(sections, "word_slots", 4, &view.slot_count)
        view.prefix_filter = <uint8_t*>get_named_section(sections, "word_prefixes", 1, &filter_size)
        check_item_count("word_offsets", offset_count, ID_MASK)
        check_item_count("word_slots", view.slot_count, NOT_FOUND)
        check_item_count("word_prefixes", filter_size, ID_MASK)
        view.size = offset_count - 1
        view.prefix_filter_bits = filter_size * 8

    def __len__(self):
        return self.vocabulary.size

    cpdef str word(self, Py_ssize_t word_id):
        """Return the word that has this id."""
        if not 0 <= word_id < self.vocabulary.size:
            raise IndexError(f"word id must be below {self.vocabulary.size}, got {word_id}")
        cdef uint32_t end = min(self.vocabulary.offsets[word_id + 1], self.vocabulary.text_size)
        cdef uint32_t start = min(self.vocabulary.offsets[word_id], end)
        return self.vocabulary.text[start:end].decode("utf-8", "replace")


cdef class VocabularyBuilder:
    """Assigns ids to the words of whitespace-separated text, in order of first occurrence.

    The line markers `begin` and `end` get ids 0 and 1. It is not thread-safe.
    """

    cdef Vocabulary vocabulary  # a view of `text`, `offsets` and `slots`
    cdef WordCache cache
    cdef string text
    cdef vector[uint32_t] offsets, slots

    def __cinit__(self, str begin not None, str end not None):
        self.offsets.push_back(0)
        for utf8 in begin.encode(), end.encode():
            self.add_word(utf8, len(utf8))

    cdef uint32_t add_word(self, const char* utf8, size_t size) except? 0 nogil:
        """Add a word that is not in the vocabulary yet, and return its id."""
        cdef Vocabulary* view = &self.vocabulary
        cdef uint32_t word_id, first_to_insert = view.size
        if view.size == ID_MASK - 1 or self.text.size() + size > NOT_FOUND:
            with gil:
                raise OverflowError(
                    f"a model holds at most {MAX_WORDS} words, of {NOT_FOUND} bytes in total"
                )
        self.text.append(utf8, size)
        self.offsets.push_back(self.text.size())
        view.size += 1
        if view.size * 2 > self.slots.size():  # grow and rehash
            self.slots.assign(<size_t>view.size * 4, 0)
            first_to_insert = 0
        view.text, view.text_size = self.text.data(), self.text.size()
        view.offsets = self.offsets.data()
        view.slots, view.slot_count = self.slots.data(), self.slots.size()
        for word_id in range(first_to_insert, view.size):
            size = view.offsets[word_id + 1] - view.offsets[word_id]
            insert_word(
                self.slots, extend_hash(0, view.text + view.offsets[word_id], size), word_id
            )
        return view.size - 1

    def encode_lines(self, str text not None) -> bytes:
        """Return the int32 ids of each non-blank line, between the ids of `begin` and `end`.

        Occurrences of `begin` and `end` in `text` are skipped.
        """
        cdef bytes utf8 = (text + "\n").encode()
        cdef const char* cursor = utf8
        cdef const char* end = cursor + len(utf8)
        cdef vector[uint32_t] ids = [BEGIN_ID]
        cdef uint32_t word_id
        cdef size_t size
        with nogil:
            while cursor < end:
                size = get_whitespace_size(cursor)
                if not size:
                    word_id = read_word(&self.vocabulary, &self.cache, cursor, end, &size)
                    if word_id > END_ID:
                        ids.push_back(
                            self.add_word(cursor, size) if word_id == NOT_FOUND else word_id
                        )
                elif cursor[0] == c"\n" and ids.back() != BEGIN_ID:
                    ids.push_back(END_ID)
                    ids.push_back(BEGIN_ID)
                cursor += size
        return (<char*>ids.data())[:(ids.size() - 1) * 4]

    def get_words(self) -> list:
        """Return the words so far, in order of id."""
        cdef const Vocabulary* view = &self.vocabulary
        return [
            view.text[view.offsets[word]:view.offsets[word + 1]].decode()
            for word in range(view.size)
        ]
