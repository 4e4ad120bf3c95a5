"""Updates the syllable graph, the lattice and the beam incrementally as the keys change."""

from libc.string cimport memset

from ime_ext.adaptation.cache_lm cimport CacheLm
from ime_ext.decoder.beam cimport (
    PathHistory, extend_beam, reset_beam, score_surname_proxies, truncate_beam
)
from ime_ext.decoder.english cimport EnglishModel
from ime_ext.decoder.lattice cimport extend_lattice, reset_lattice, truncate_lattice
from ime_ext.decoder.lexicon cimport Lexicon
from ime_ext.decoder.paths cimport clear_paths
from ime_ext.decoder.syllable_graph cimport (
    ABBREVIATED, GIVEN_NAME, LETTER, SURNAME, find_incoming_edges
)
from ime_ext.ngram.table cimport NgramState

from ime_ext.core.text import LATIN_TOKEN, is_all_hanzi

MAX_KEYS = MAX_KEY_COUNT
# The n-gram model has no class for names. A name that its vocabulary lacks was segmented into
# characters, so these, which are seldom words otherwise, carry the statistics of a name's two ends.
SURNAME_PROXIES = ("李", "刘", "陈")
GIVEN_NAME_PROXY = "伟"


cdef inline bint is_key(Py_UCS4 key) noexcept:
    return u"a" <= key <= u"z" or u"A" <= key <= u"Z" or key == u";"


cdef class Decoder:
    """The search state for one composition. One thread may use it at a time.

    `limits` has the fields of `BeamConfig`. The modules `nbest` and `prefix_candidates` extract
    the results. Without `english`, all letters are equally probable in an unknown word. `names` is
    (surname lexicon, given-name lexicon), and is ignored if `ngram` lacks the proxy words.
    """

    def __init__(
        self, NgramTable ngram not None, SyllableTrie syllable_trie not None, limits,
        EnglishModel english=None, names=None,
    ):
        self.ngram, self.syllable_trie = ngram, syllable_trie
        self.limits.normal = limits
        self.limits.abbreviated = {
            name: limits["abbreviated_" + name] for name in dict(self.limits.normal)
        }
        self.limits.path_margin, self.limits.max_paths = limits["path_margin"], limits["max_paths"]
        self.lattice.keys, self.lattice.limits = &self.keys, &self.limits
        self.lattice.costs = &self.costs
        self.english, self.names = english, names and tuple(names)
        if english is not None:
            self.lattice.english = english.tables
        self.beam.table, self.beam.lattice = &ngram.table, &self.lattice
        self.latin_word = ngram.make_word_key(LATIN_TOKEN)
        self.beam.latin_word_id = self.latin_word.id
        self.beam.is_character_model = ngram.is_character_level
        for word_id in {ngram.word_id(word) for word in ("，", "。", "？", "！", "</s>")}:
            if word_id != ngram.table.unknown:
                self.clause_end_ids.push_back(word_id)
        if names:
            init_name_class(self)
        self.reset((), ())

    def reset(
        self, history, lexicons, CacheLm cache=None, Lexicon latin_lexicon=None,
        cost_offsets=(0, 0, 0),
    ):
        """Clear the keys, and set the words before them and the models that may change.

        `lexicons` starts with the system lexicon; the others are the user's. `latin_lexicon` has
        further Latin words. `cost_offsets` is the nats to add to the costs of (abbreviating, a
        typo, English).
        """
        cdef PathHistory start
        self.check_idle()
        memset(&start, 0, sizeof(PathHistory))
        start.ngram = self.ngram.compute_state(history)
        self.context_words[0] = self.context_words[1] = WordKey(0, 0)
        for word in history:
            self.context_words[1] = self.context_words[0]
            self.context_words[0] = self.ngram.make_word_key(word)
        last_word = history[len(history) - 1] if history else ""
        self.context_hanzi = last_word.encode("utf-8") if is_all_hanzi(last_word) else b""
        start.flags = LETTER if last_word == LATIN_TOKEN else 0
        set_costs(self, cost_offsets[0], cost_offsets[1], cost_offsets[2])
        lexicons = tuple(lexicons)
        self.owners = lexicons, cache, latin_lexicon
        self.lattice.lexicons.clear()
        for index, lexicon in enumerate(lexicons):
            self.lattice.lexicons.push_back(LatticeLexicon(&(<Lexicon?>lexicon).trie, 0, index > 0))
        if latin_lexicon is not None:
            self.lattice.lexicons.push_back(LatticeLexicon(&latin_lexicon.trie, LETTER, False))
        self.lattice.lexicons.insert(
            self.lattice.lexicons.end(), self.name_lexicons.begin(), self.name_lexicons.end()
        )
        self.lattice.cache = NULL
        if cache is not None:
            self.lattice.cache, start.cache = &cache.view, cache.view.start_state
        self.keys.count = 0
        self.initial_words.ends.clear()
        self.generation += 1
        reset_lattice(&self.lattice)
        reset_beam(&self.beam, &start)
        clear_paths(&self.beam)

    def set_keys(self, str typed):
        """Search the part of `typed` after its common prefix with the previous keys.

        `typed` has at most `MAX_KEYS` letters or semicolons, and any number of apostrophes. The
        search releases the GIL.
        """
        cdef KeySequence keys
        cdef Py_UCS4 key
        cdef int common_count = 0, node, offset = 0
        cdef bint follows_apostrophe = False
        self.check_idle()
        keys.count = self.input_offsets[0] = 0
        self.generation += 1
        for key in typed:
            if key != u"'":
                if keys.count == MAX_KEY_COUNT:
                    raise ValueError(f"typed must have at most {MAX_KEY_COUNT} keys")
                if not is_key(key):
                    raise ValueError(f"a key must be an ASCII letter, ; or ', got {key!r}")
                keys.typed[keys.count] = <char>key
                keys.follows_apostrophe[keys.count] = follows_apostrophe
                keys.count += 1
            follows_apostrophe = key == u"'"
            offset += 1
            self.input_offsets[keys.count] = offset
        while (
            common_count < min(keys.count, self.keys.count)
            and keys.typed[common_count] == self.keys.typed[common_count]
            and keys.follows_apostrophe[common_count] == self.keys.follows_apostrophe[common_count]
        ):
            common_count += 1
        if common_count < self.keys.count:
            self.initial_words.ends.clear()
            truncate_lattice(&self.lattice, 2 * common_count + 1)
            truncate_beam(&self.beam, 2 * common_count + 1)
            clear_paths(&self.beam)
        self.keys, self.is_searching = keys, True
        with nogil:
            for node in range(2 * common_count + 1, 2 * keys.count + 1):
                find_incoming_edges(&self.syllable_trie.table, &self.keys, node, self.edges)
                extend_lattice(&self.lattice, self.edges)
                extend_beam(&self.beam)
        self.is_searching = False

    @property
    def is_abbreviated(self):
        """Whether the best path abbreviates a syllable, as it does while one is partly typed."""
        self.check_idle()
        cdef uint32_t i
        for i in range(self.beam.nodes.back().states.begin, self.beam.states.size()):
            if not self.beam.states[i].history.flags & SURNAME:
                return self.beam.states[i].history.flags & ABBREVIATED != 0
        return False

    cdef int check_idle(self) except -1:
        if self.is_searching:
            raise RuntimeError("another thread is using this Decoder")
        return 0

    cdef int check_generation(self, size_t generation) except -1:
        if generation != self.generation:
            raise RuntimeError("the decoder's keys changed after this result was extracted")
        return 0


cdef int init_name_class(Decoder decoder) except -1:
    cdef NgramTable ngram = decoder.ngram
    cdef NgramState empty_state = ngram.compute_state(())
    cdef Lexicon surnames, given_names
    surnames, given_names = decoder.names
    for word in (*SURNAME_PROXIES, GIVEN_NAME_PROXY):
        if ngram.word_id(word) == ngram.table.unknown:
            return 0
    decoder.beam.name_class.surname_ids = [ngram.word_id(word) for word in SURNAME_PROXIES]
    decoder.beam.name_class.proxy_log_prob = score_surname_proxies(&decoder.beam, &empty_state)
    decoder.beam.name_class.next_state = ngram.compute_state([GIVEN_NAME_PROXY])
    decoder.name_lexicons.push_back(LatticeLexicon(&surnames.trie, SURNAME, False))
    decoder.name_lexicons.push_back(LatticeLexicon(&given_names.trie, GIVEN_NAME, False))
    return 0


cdef void set_costs(
    Decoder decoder, float abbreviation_offset, float typo_offset, float english_offset
) noexcept:
    """Every user's last syllable is incomplete while it is typed, so that never costs more."""
    decoder.costs = decoder.syllable_trie.table.costs
    decoder.costs.first_abbreviation += min(abbreviation_offset, 0)
    decoder.costs.inner_abbreviation += max(abbreviation_offset, 0)
    decoder.costs.typo += typo_offset
    decoder.costs.english += english_offset
