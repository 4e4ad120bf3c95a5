// libgooglepinyin (Android's PinyinIME).
// It decodes 39 letters or 26 syllables at most;
// longer input is decoded one window at a time.
#include <pinyinime.h>

#include "driver.h"

using namespace ime_pinyin;

class Googlepinyin : public Engine {
public:
    explicit Googlepinyin(const std::string &user_directory) {
        std::string dictionary = get_library_path("googlepinyin/data/dict_pinyin.dat");
        if (!im_open_decoder(dictionary.c_str(), (user_directory + "/user.dat").c_str()))
            throw std::runtime_error("cannot load " + dictionary);
    }

    ~Googlepinyin() override { im_close_decoder(); }

    void reset(const std::string &) override {
        im_reset_search();
        window_.clear();
        pending_keys_.clear();
        selected_text_.clear();
        candidate_count_ = 0;
    }

    void press_key(char c) override {
        window_ += c;
        search_window();
        if (is_window_full()) {
            std::string tail = window_.substr(get_syllable_start(count_syllables() - 1));
            reset("");
            window_ = tail;
            search_window();
        }
    }

    void press_keys(const std::string &keys) override {
        reset("");
        window_ = keys.substr(std::min(keys.find_first_not_of('\''), keys.size()));
        search_window();
        if (!is_window_full()) return;
        // The window's last syllable may be truncated, so it is deferred too.
        size_t window_end = get_syllable_start(count_syllables() - 1);
        pending_keys_ = window_.substr(window_end);
        window_.resize(window_end);
        im_reset_search();
        search_window();
    }

    StringList get_candidates(size_t limit) override {
        StringList result;
        for (size_t i = 0; i < candidate_count_ && i < limit; i++)
            result.push_back(get_candidate_text(i));
        return result;
    }

    bool select_candidate(size_t rank) override {
        selected_text_ += get_candidate_text(rank);
        candidate_count_ = im_choose(rank);
        if (im_get_fixed_len() < count_syllables()) return false;
        if (pending_keys_.empty()) return true;
        press_keys(std::string(pending_keys_));
        return false;
    }

    // Slides the window a word at a time, so that its edge splits no word. The model is a
    // unigram one, so this is close to what the engine would give if it had no limit.
    StringList convert(const std::string &, const std::string &keys, size_t limit) override {
        press_keys(keys);
        StringList result = get_candidates(limit);
        std::string fixed_text;
        while (candidate_count_ && !pending_keys_.empty()) {
            std::string sentence = get_candidate_text(0), word = sentence.substr(0, kHanziBytes);
            for (size_t i = 1; i < candidate_count_; i++) {
                std::string other = get_candidate_text(i);
                if (other.size() > word.size() && starts_with(sentence, other)) word = other;
            }
            fixed_text += word;
            press_keys(window_.substr(get_syllable_start(word.size() / kHanziBytes)) +
                       pending_keys_);
        }
        if (!fixed_text.empty())
            result[0] = candidate_count_ ? fixed_text + get_candidate_text(0) : fixed_text;
        return result;
    }

private:
    static constexpr size_t kMaxLetters = kMaxSearchSteps - 1, kMaxSyllables = 26, kHanziBytes = 3;

    void search_window() {
        std::string prefix = window_.substr(0, kMaxLetters);
        candidate_count_ = im_search(prefix.c_str(), prefix.size());
    }

    // True if keys were left undecoded because the window is at its limit.
    bool is_window_full() {
        size_t decoded_length = 0;
        im_get_sps_str(&decoded_length);
        if (decoded_length == window_.size() || count_syllables() < 2) return false;
        return window_.size() > kMaxLetters || count_syllables() >= kMaxSyllables;
    }

    size_t count_syllables() {
        const uint16 *starts;
        return im_get_spl_start_pos(starts);
    }

    size_t get_syllable_start(size_t index) {
        const uint16 *starts;
        size_t count = im_get_spl_start_pos(starts);
        return starts[std::min(index, count)];
    }

    std::string get_candidate_text(size_t rank) {
        char16 buffer[64] = {};
        std::string result;
        if (im_get_candidate(rank, buffer, 63))
            for (const char16 *c = buffer; *c; c++) append_utf8(result, *c);
        // The sentence candidate repeats what has been selected already.
        if (rank == 0) result.erase(0, selected_text_.size());
        return result;
    }

    std::string window_, pending_keys_, selected_text_;
    size_t candidate_count_ = 0;
};

int main() { return serve_requests<Googlepinyin>(); }
