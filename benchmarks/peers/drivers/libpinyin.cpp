// libpinyin with the default options of ibus-libpinyin 1.15.
#include <pinyin.h>

#include "driver.h"

class Libpinyin : public Engine {
public:
    explicit Libpinyin(const std::string &user_directory)
        : library_(
              pinyin_init(get_library_path("libpinyin/data").c_str(), user_directory.c_str())) {
        if (!library_) throw std::runtime_error("cannot load libpinyin's data");
        pinyin_set_options(library_, pinyin_option_t(PINYIN_CORRECT_ALL) | PINYIN_INCOMPLETE |
                                         USE_DIVIDED_TABLE | USE_RESPLIT_TABLE | DYNAMIC_ADJUST);
        input_ = pinyin_alloc_instance(library_);
    }

    ~Libpinyin() override {
        pinyin_free_instance(input_);
        pinyin_fini(library_);
    }

    void reset(const std::string &context) override {
        pinyin_reset(input_);
        context_ = context;
        keys_.clear();
        selected_text_.clear();
        offset_ = 0;
    }

    void press_key(char c) override { press_keys(std::string(1, c)); }

    void press_keys(const std::string &keys) override {
        keys_ += keys;
        pinyin_parse_more_full_pinyins(input_, keys_.c_str());
        decode_sentence();
    }

    StringList get_candidates(size_t limit) override {
        pinyin_guess_candidates(input_, offset_,
                                SORT_BY_PHRASE_LENGTH_AND_PINYIN_LENGTH_AND_FREQUENCY);
        guint count = 0;
        pinyin_get_n_candidate(input_, &count);
        StringList result;
        for (guint i = 0; i < count && i < limit; i++) {
            lookup_candidate_t *candidate = get_candidate(i);
            result.push_back(get_text(candidate));
            // Sentence candidates repeat what has been selected already.
            if (is_sentence(candidate)) result.back().erase(0, selected_text_.size());
        }
        return result;
    }

    bool select_candidate(size_t rank) override {
        lookup_candidate_t *candidate = get_candidate(rank);
        guint8 sentence_index = 0;
        if (is_sentence(candidate)) {
            pinyin_get_candidate_nbest_index(input_, candidate, &sentence_index);
            pinyin_choose_candidate(input_, 0, candidate);
        } else {
            selected_text_ += get_text(candidate);
            offset_ = pinyin_choose_candidate(input_, offset_, candidate);
            decode_sentence();
            // offset_ must stay before a separator: libpinyin has an assertion for that.
            if (keys_.find_first_not_of('\'', offset_) < pinyin_get_parsed_input_length(input_))
                return false;
        }
        pinyin_train(input_, sentence_index);
        return true;
    }

private:
    void decode_sentence() { pinyin_guess_sentence_with_prefix(input_, context_.c_str()); }

    lookup_candidate_t *get_candidate(guint index) {
        lookup_candidate_t *candidate = nullptr;
        pinyin_get_candidate(input_, index, &candidate);
        return candidate;
    }

    std::string get_text(lookup_candidate_t *candidate) {
        const gchar *utf8 = nullptr;
        pinyin_get_candidate_string(input_, candidate, &utf8);
        return utf8 ? utf8 : "";
    }

    bool is_sentence(lookup_candidate_t *candidate) {
        lookup_candidate_type_t type;
        pinyin_get_candidate_type(input_, candidate, &type);
        return type == NBEST_MATCH_CANDIDATE;
    }

    pinyin_context_t *library_;
    pinyin_instance_t *input_;
    std::string context_, keys_, selected_text_;
    size_t offset_ = 0;
};

int main() { return serve_requests<Libpinyin>(); }
