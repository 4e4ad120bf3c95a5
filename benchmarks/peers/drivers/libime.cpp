// libime, set up as fcitx5-pinyin 5.1 sets it up by default.
#include <fcitx-utils/utf8.h>
#include <libime/core/lattice.h>
#include <libime/core/userlanguagemodel.h>
#include <libime/pinyin/pinyincontext.h>
#include <libime/pinyin/pinyindictionary.h>
#include <libime/pinyin/pinyinime.h>

#include "driver.h"

using namespace libime;

// Punctuation ends the context, as it does in fcitx5.
StringList get_trailing_hanzi(const std::string &text) {
    constexpr size_t kMaxContextLength = 12;
    StringList characters;
    if (!fcitx::utf8::validate(text)) return characters;
    for (uint32_t c : fcitx::utf8::MakeUTF8CharRange(text)) {
        if (c >= 0x3400 && c <= 0x9FFF)
            append_utf8(characters.emplace_back(), c);
        else
            characters.clear();
    }
    if (characters.size() > kMaxContextLength)
        characters.erase(characters.begin(), characters.end() - kMaxContextLength);
    return characters;
}

// Returns the Viterbi segmentation into the model's words.
StringList segment_words(const LanguageModel &model, const StringList &characters) {
    struct Path {
        float score = -1e30f;
        State state;
        StringList words;
    };
    std::vector<Path> best_paths(characters.size() + 1);
    best_paths[0] = {0, model.LanguageModel::nullState(), {}};
    for (size_t start = 0; start < characters.size(); start++) {
        std::string word;
        for (size_t end = start + 1; end <= characters.size(); end++) {
            word += characters[end - 1];
            WordNode node(word, model.index(word));
            if (end > start + 1 && node.idx() == model.unknown()) continue;
            State state{};
            float total = best_paths[start].score +
                          model.LanguageModel::score(best_paths[start].state, node, state);
            if (total > best_paths[end].score) {
                best_paths[end] = {total, state, best_paths[start].words};
                best_paths[end].words.push_back(word);
            }
        }
    }
    return best_paths.back().words;
}

class Libime : public Engine {
public:
    explicit Libime(const std::string &)
        : ime_(std::make_unique<PinyinDictionary>(),
               std::make_unique<UserLanguageModel>(get_library_path("libime/zh_CN.lm").c_str())),
          input_(&ime_) {
        load_dictionary(PinyinDictionary::SystemDict, "libime/sc.dict");
        add_dictionary("fcitx5/pinyin/chaizi.dict", PinyinDictFlag::FullMatch);
        add_dictionary("libime/extb.dict", PinyinDictFlag::NoFlag);
        ime_.setNBest(2);
        ime_.setScoreFilter(1);
        ime_.setWordCandidateLimit(15);
        ime_.setPartialLongWordLimit(4);
        using F = PinyinFuzzyFlag;
        ime_.setFuzzyFlags({F::VE_UE, F::CommonTypo, F::AdvancedTypo, F::Letter, F::Inner,
                            F::InnerShort, F::PartialFinal});
        input_.setMaxSentenceLength(35);
    }

    void reset(const std::string &context) override {
        input_.clear();
        // Directly after a commit the context words are the ones selected, as in fcitx5.
        if (committed_.empty() || !context.ends_with(committed_))
            input_.setContextWords(segment_words(*ime_.model(), get_trailing_hanzi(context)));
        committed_.clear();
    }

    void press_key(char c) override { press_keys(std::string(1, c)); }

    void press_keys(const std::string &keys) override { input_.type(keys); }

    StringList get_candidates(size_t limit) override {
        StringList result;
        for (const SentenceResult &candidate : input_.candidatesToCursor()) {
            if (result.size() == limit) break;
            result.push_back(candidate.toString());
        }
        return result;
    }

    bool select_candidate(size_t rank) override {
        input_.selectCandidatesToCursor(rank);
        if (!input_.selected()) return false;
        committed_ = input_.sentence();
        input_.learn();
        input_.appendContextWordsWithPinyin(input_.selectedWordsWithPinyin());
        return true;
    }

private:
    void load_dictionary(size_t index, const std::string &path) {
        ime_.dict()->load(index, get_share_path(path).c_str(), PinyinDictFormat::Binary);
    }

    void add_dictionary(const std::string &path, PinyinDictFlag flag) {
        size_t index = ime_.dict()->dictSize();
        ime_.dict()->addEmptyDict();
        load_dictionary(index, path);
        ime_.dict()->setFlags(index, flag);
    }

    PinyinIME ime_;
    PinyinContext input_;
    std::string committed_;
};

int main() { return serve_requests<Libime>(); }
