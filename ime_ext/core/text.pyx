"""Text normalisation, applied alike to training corpora and to the context before the cursor."""

from cpython.unicode cimport PyUnicode_4BYTE_KIND, PyUnicode_FromKindAndData
from libcpp.vector cimport vector

LATIN_TOKEN = "A"
NUMBER_TOKEN = "0"
SYMBOL_TOKEN = "*"
PUNCTUATION_TOKENS = "，。？！、：；“”（）《》…—～"

cdef enum:
    MAX_JOINERS = 3  # consecutive punctuation characters inside one Latin run, as in ://


cdef inline Py_UCS4 to_half_width(Py_UCS4 character) noexcept nogil:
    return <Py_UCS4>(<unsigned>character - 0xFEE0) if 0xFF01 <= character <= 0xFF5E else character


cdef inline bint is_latin_letter(Py_UCS4 character) noexcept nogil:
    return (
        u"a" <= character <= u"z"
        or u"A" <= character <= u"Z"
        or (0xC0 <= character <= 0x24F and character not in u"×÷")
    )


# {code point after `to_half_width`: code point of its token}, for punctuation and whitespace.
cdef dict CANONICAL_FORMS = {
    ord(variant): ord(token)
    for token, variants in {
        **{token: token for token in "、《》…—\n"},
        "，": ",", "。": ".。", "？": "?", "！": "!", "：": ":", "；": ";", "～": "~",
        "（": "([【", "）": ")]】", "“": "“「『‘", "”": "”」』’", " ": " \t\r\u00a0\u3000",
    }.items()
    for variant in variants
}


def normalise_text(str text) -> str:
    """Map `text` to the alphabet of the language models.

    Hanzi and line breaks are kept. A run of Latin words becomes `LATIN_TOKEN`, a number
    `NUMBER_TOKEN`, punctuation one of `PUNCTUATION_TOKENS`, and anything else `SYMBOL_TOKEN`.
    Repeated punctuation is collapsed. Whitespace is dropped, except between two hanzi or after a
    final hanzi, where it becomes a comma, as it is used in chat.
    """
    cdef vector[Py_UCS4] output
    cdef Py_UCS4 character, last_token = u"\n"
    cdef bint after_space = False
    cdef bint in_run = False  # of Latin letters and digits
    cdef Py_ssize_t run_end = 0  # the size of `output` after the token of that run
    cdef Py_ssize_t joiner_count = 0  # characters since the last letter or digit
    output.reserve(len(text))
    for character in text:
        if is_hanzi(character):
            if after_space and is_hanzi(last_token):
                output.push_back(u"，")
            output.push_back(character)
            last_token, after_space, in_run = character, False, False
            continue
        character = to_half_width(character)
        if is_latin_letter(character) or u"0" <= character <= u"9":
            if in_run:
                output.resize(run_end)  # the punctuation was inside the run, as in 3.14 or a/b
            else:
                output.push_back(u"0")
                run_end = output.size()
            if is_latin_letter(character):
                output[run_end - 1] = u"A"
            last_token, after_space, in_run, joiner_count = output[run_end - 1], False, True, 0
            continue
        joiner_count += 1
        in_run = in_run and joiner_count <= MAX_JOINERS and character in u" .:/-_'+#@=&?%"
        character = CANONICAL_FORMS.get(<unsigned>character, ord("*"))
        after_space = character == u" "
        if after_space:
            continue
        if character == u"。" and last_token in u"。…":
            output[output.size() - 1] = last_token = u"…"
        elif character != last_token or character == u"\n":
            output.push_back(character)
            last_token = character
    if after_space and is_hanzi(last_token):
        output.push_back(u"，")
    return PyUnicode_FromKindAndData(PyUnicode_4BYTE_KIND, output.data(), output.size())


def is_all_hanzi(str text) -> bool:
    """Return whether `text` is not empty and has only hanzi."""
    cdef Py_UCS4 character
    for character in text:
        if not is_hanzi(character):
            return False
    return len(text) > 0
