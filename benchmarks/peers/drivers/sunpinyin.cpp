// sunpinyin's classic view with the default options of fcitx-sunpinyin.
#include <sunpinyin.h>

#include "driver.h"

class Sunpinyin : public Engine, CIMIWinHandler {
public:
    explicit Sunpinyin(const std::string &user_directory) {
        ASimplifiedChinesePolicy::instance().setDataDir(get_library_path("sunpinyin/data"));
        ASimplifiedChinesePolicy::instance().setUserDataDir(user_directory);
        CQuanpinSchemePolicy &spelling = AQuanpinSchemePolicy::instance();
        spelling.setFuzzyForwarding(false);
        spelling.setFuzzySegmentation(true);
        spelling.setInnerFuzzySegmentation(false);
        spelling.setAutoCorrecting(true);
        spelling.setAutoCorrectionPairs(
            {{"agn", "ang"}, {"egn", "eng"}, {"ign", "ing"}, {"ogn", "ong"}});
        view_ = CSunpinyinSessionFactory::getFactory().createSession();
        if (!view_) throw std::runtime_error("cannot load sunpinyin's data");
        view_->attachWinHandler(this);
        CIMIContext &decoder = *view_->getIC();
        decoder.setCharsetLevel(3);
        decoder.setHistoryPower(3);
        decoder.setMaxBest(2);
        decoder.setMaxTailCandidateNum(0);
    }

    ~Sunpinyin() override { CSunpinyinSessionFactory::getFactory().destroySession(view_); }

    void reset(const std::string &) override {
        view_->clearIC();
        view_->setCandiWindowSize(protocol::kPageSize);
        page_.clear();
        is_committed_ = false;
    }

    void press_key(char c) override { view_->onKeyEvent(CKeyEvent(c, c)); }

    StringList get_candidates(size_t limit) override {
        if (limit != view_->getCandiWindowSize()) {
            view_->setCandiWindowSize(limit);
            view_->updateWindows(CIMIView::CANDIDATE_MASK);
        }
        return page_;
    }

    bool select_candidate(size_t rank) override {
        view_->onCandidateSelectRequest(rank);
        return is_committed_;
    }

private:
    void commit(const TWCHAR *) override { is_committed_ = true; }
    void updatePreedit(const IPreeditString *) override {}
    void updateStatus(int, int) override {}

    void updateCandidates(const ICandidateList *list) override {
        page_.assign(list ? std::min<size_t>(list->size(), view_->getCandiWindowSize()) : 0, "");
        for (size_t i = 0; i < page_.size(); i++)
            for (const TWCHAR *c = list->candiString(i); c && *c; c++) append_utf8(page_[i], *c);
    }

    CIMIView *view_;
    StringList page_;
    bool is_committed_ = false;
};

int main() { return serve_requests<Sunpinyin>(); }
