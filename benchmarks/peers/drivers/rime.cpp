// librime with the schema and grammar model that build.sh deploys.
#include <rime/context.h>
#include <rime/service.h>
#include <rime_api.h>

#include "driver.h"

class Rime : public Engine {
public:
    explicit Rime(const std::string &user_directory) : api_(rime_get_api()) {
        RIME_STRUCT(RimeTraits, traits);
        std::string shared = get_share_path("rime-data"),
                    deployed = get_share_path("rime-peer/build");
        traits.shared_data_dir = shared.c_str();
        traits.prebuilt_data_dir = deployed.c_str();
        traits.user_data_dir = traits.log_dir = user_directory.c_str();
        traits.app_name = "rime.peer";
        traits.min_log_level = 3;
        api_->setup(&traits);
        api_->initialize(&traits);
        session_id_ = api_->create_session();
        if (!session_id_ || !api_->find_module("octagram"))
            throw std::runtime_error("cannot load Rime");
    }

    ~Rime() override {
        api_->destroy_session(session_id_);
        api_->finalize();
    }

    void reset(const std::string &context) override {
        api_->clear_composition(session_id_);
        take_commit();
        // The grammar model's context is the last commit, which the C API cannot set.
        auto &history =
            rime::Service::instance().GetSession(session_id_)->context()->commit_history();
        history.clear();
        if (!context.empty()) history.Push(rime::CommitRecord("raw", context));
    }

    void press_key(char c) override { api_->process_key(session_id_, c, 0); }

    StringList get_candidates(size_t limit) override {
        StringList result;
        RimeCandidateListIterator iterator{};
        if (!api_->candidate_list_begin(session_id_, &iterator)) return result;
        while (result.size() < limit && api_->candidate_list_next(&iterator))
            result.push_back(iterator.candidate.text);
        api_->candidate_list_end(&iterator);
        return result;
    }

    bool select_candidate(size_t rank) override {
        api_->select_candidate(session_id_, rank);
        return take_commit();
    }

private:
    bool take_commit() {
        RIME_STRUCT(RimeCommit, commit);
        if (!api_->get_commit(session_id_, &commit)) return false;
        api_->free_commit(&commit);
        return true;
    }

    RimeApi *api_;
    RimeSessionId session_id_;
};

int main() { return serve_requests<Rime>(); }
