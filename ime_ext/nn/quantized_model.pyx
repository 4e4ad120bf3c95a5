"""The base class of the int8 networks: size-checked access to the sections of a model file."""

cdef extern from "ime_ext/nn/instruction_sets.h":
    const char* get_supported_instruction_set(size_t index)


cdef tuple list_instruction_sets():
    names = []
    while get_supported_instruction_set(len(names)) != NULL:
        names.append(get_supported_instruction_set(len(names)).decode())
    return tuple(names)


SUPPORTED_INSTRUCTION_SETS = list_instruction_sets()  # those of this CPU, fastest first


cdef class QuantizedModel:
    """A read-only view of a model file's `sections`, without copying. Threads may share it.

    `instruction_set` is one of `SUPPORTED_INSTRUCTION_SETS`. A section of the wrong size raises
    `ValueError`, and a missing one `KeyError`.
    """

    def __init__(self, sections, str instruction_set):
        self.sections = sections
        self.instruction_set = find_instruction_set(instruction_set.encode())
        if self.instruction_set < 0:
            raise ValueError(f"this CPU does not support the instruction set {instruction_set!r}")

    cdef void load_alphabet(self) except *:
        """Read the section `characters`. U+FFFD stands for the characters that it lacks."""
        cdef size_t size = len(self.sections["characters"]) // 4
        self.alphabet = Alphabet(<const uint32_t*>self.get_section("characters", 4 * size), size, 0)
        self.alphabet.unknown_id = find_character_id(&self.alphabet, 0xFFFD)

    cdef const void* get_section(self, str name, size_t size) except NULL:
        """Return the address of a non-empty, aligned section of exactly `size` bytes."""
        cdef const uint8_t[::1] section = self.sections[name]
        if <size_t>section.shape[0] != size:
            raise ValueError(f"section {name!r} must have {size} bytes, got {section.shape[0]}")
        if size == 0 or <size_t>&section[0] % 8:
            raise ValueError(f"section {name!r} must be non-empty and aligned to 8 bytes")
        return &section[0]

    cdef const float* get_floats(self, str name, size_t count) except NULL:
        return <const float*>self.get_section(name, 4 * count)

    cdef EmbeddingTable get_embeddings(self, str name, size_t count, size_t dimension) except *:
        """Read the sections `name` and `name.scales`."""
        return EmbeddingTable(
            <const int8_t*>self.get_section(name, count * dimension),
            self.get_floats(name + ".scales", count), count, dimension,
        )

    cdef QuantizedMatrix get_matrix(self, str name, size_t rows, size_t columns) except *:
        """Read the sections `name`, `name.scales` and `name.sums`."""
        if rows % 64 or columns % 4:
            raise ValueError(
                f"section {name!r}: rows must be a multiple of 64 and columns a multiple of 4,"
                f" got {rows} by {columns}"
            )
        cdef EmbeddingTable table = self.get_embeddings(name, rows, columns)
        cdef QuantizedMatrix matrix
        matrix.tiles, matrix.scales = table.rows, table.scales
        matrix.rows, matrix.columns = rows, columns
        matrix.row_sums = <const int32_t*>self.get_section(name + ".sums", 4 * rows)
        return matrix
