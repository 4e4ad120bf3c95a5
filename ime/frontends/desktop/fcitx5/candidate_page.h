// One page of candidates. Clicks and paging are reported to the server, which sends the next page.
#pragma once

#include <fcitx/candidatelist.h>

#include <functional>
#include <memory>
#include <vector>

#include "json.h"

class CandidatePage : public fcitx::CandidateList,
                      public fcitx::PageableCandidateList,
                      public fcitx::CursorMovableCandidateList {
public:
    // Calls a method of the server. That replaces the page, so it is always invoked on a copy.
    using Callback = std::function<void(const char *method, Json params)>;

    // `panel` is a `Panel` of panel.py.
    CandidatePage(const Json &panel, Callback callback) : panel_(panel), callback_(callback) {
        setPageable(this);
        setCursorMovable(this);
        const Json candidates = panel["candidates"];
        for (int index = 0; index < candidates.getLength(); ++index) {
            const Json candidate = candidates.getItem(index);
            const std::string label = candidate["label"].toString();
            labels_.emplace_back(label.empty() ? "" : label + ". ");
            words_.push_back(std::make_unique<Word>(candidate["text"].toString(), index, callback));
        }
    }

    const fcitx::Text &label(int index) const override { return labels_.at(index); }
    const fcitx::CandidateWord &candidate(int index) const override { return *words_.at(index); }
    int size() const override { return words_.size(); }
    int cursorIndex() const override { return panel_["highlighted"].toInteger(); }
    fcitx::CandidateLayoutHint layoutHint() const override {
        return panel_["is_vertical"].toBoolean() ? fcitx::CandidateLayoutHint::Vertical
                                                 : fcitx::CandidateLayoutHint::NotSet;
    }
    bool hasPrev() const override { return panel_["has_previous_page"].toBoolean(); }
    bool hasNext() const override { return panel_["has_next_page"].toBoolean(); }
    bool usedNextBefore() const override { return hasPrev(); }
    void prev() override { applyAction("previous_page"); }
    void next() override { applyAction("next_page"); }
    void prevCandidate() override { applyAction("previous_candidate"); }
    void nextCandidate() override { applyAction("next_candidate"); }

private:
    class Word : public fcitx::CandidateWord {
    public:
        Word(const std::string &text, int index, Callback callback)
            : CandidateWord(fcitx::Text(text)), index_(index), callback_(std::move(callback)) {}
        void select(fcitx::InputContext *) const override {
            Callback{callback_}("select_candidate",
                                Json::createObject().setInteger("index", index_));
        }

    private:
        int index_;
        Callback callback_;
    };

    void applyAction(const char *action) const {
        Callback{callback_}("apply_action", Json::createObject().setString("action", action));
    }

    Json panel_;
    Callback callback_;
    std::vector<fcitx::Text> labels_;
    std::vector<std::unique_ptr<Word>> words_;
};
