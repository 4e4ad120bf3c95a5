// The fcitx5 addon. It forwards events to `ime serve --desktop` and draws the updates that it gets
// back: ../service.py has the methods, and ../panel.py the results.
// IME_SERVER_COMMAND is the server's argument list, as comma-separated string literals.

#include <fcitx-utils/utf8.h>
#include <fcitx/action.h>
#include <fcitx/addonfactory.h>
#include <fcitx/addonmanager.h>
#include <fcitx/inputcontext.h>
#include <fcitx/inputmethodengine.h>
#include <fcitx/inputpanel.h>
#include <fcitx/instance.h>
#include <fcitx/statusarea.h>
#include <fcitx/userinterfacemanager.h>

#include <map>

#include "candidate_page.h"
#include "server_process.h"

namespace {

using fcitx::CapabilityFlag;
using fcitx::InputContext;

constexpr size_t kMaxSurroundingCharacters = 4000;
constexpr const char *kSwitchNames[] = {"mode", "punctuation", "script"};
constexpr const char *kFailureNotice = "ime cannot start: run `ime doctor`";

std::string getContextId(const InputContext &context) {
    std::string id;
    for (const uint8_t byte : context.uuid()) {
        id += std::to_string(byte) + ".";
    }
    return id;
}

std::string getFieldType(const InputContext &context) {
    const auto flags = context.capabilityFlags();
    if (flags.test(CapabilityFlag::Password)) {
        return "password";
    }
    if (flags.test(CapabilityFlag::Sensitive)) {
        return "private";
    }
    const fcitx::CapabilityFlags latinFlags{CapabilityFlag::Url, CapabilityFlag::Email,
                                            CapabilityFlag::Digit, CapabilityFlag::Number,
                                            CapabilityFlag::Dialable};
    return flags.testAny(latinFlags) ? "latin" : "text";
}

size_t getByteOffset(const std::string &text, size_t characterIndex) {
    const size_t index = std::min(characterIndex, fcitx::utf8::length(text));
    return fcitx::utf8::ncharByteLength(text.begin(), index);
}

std::string getTextBeforeCursor(const fcitx::SurroundingText &surrounding) {
    const size_t endIndex = std::min(surrounding.cursor(), surrounding.anchor());
    const size_t startIndex = endIndex - std::min(endIndex, kMaxSurroundingCharacters);
    const size_t startOffset = getByteOffset(surrounding.text(), startIndex);
    const size_t endOffset = getByteOffset(surrounding.text(), endIndex);
    return surrounding.text().substr(startOffset, endOffset - startOffset);
}

// By default, fcitx5 takes a tap of the left Shift key for itself, and switches the engine off.
bool isSwitchedByShift(const fcitx::Event &event) {
    return event.type() == fcitx::EventType::InputContextSwitchInputMethod &&
           static_cast<const fcitx::InputContextSwitchInputMethodEvent &>(event).reason() ==
               fcitx::InputMethodSwitchedReason::AltTrigger;
}

class ImeEngine : public fcitx::InputMethodEngineV2 {
public:
    explicit ImeEngine(fcitx::Instance *instance)
        : instance_(instance),
          server_(instance->eventLoop(), [this] { reportFocus(); }, [this] { commitPreedit(); }) {
        for (const std::string name : kSwitchNames) {
            auto &action = actions_[name];
            action.connect<fcitx::SimpleAction::Activated>([this, name](InputContext *context) {
                callServer(*context, "apply_action",
                           Json::createObject().setString("action", "toggle_" + name));
            });
            instance->userInterfaceManager().registerAction("ime-" + name, &action);
        }
        capabilityWatcher_ = instance->watchEvent(
            fcitx::EventType::InputContextCapabilityChanged, fcitx::EventWatcherPhase::Default,
            [this](fcitx::Event &event) {
                if (static_cast<fcitx::InputContextEvent &>(event).inputContext() == active_.get()) {
                    reportFocus();
                }
            });
        switchWatcher_ = instance->watchEvent(
            fcitx::EventType::InputContextSwitchInputMethod, fcitx::EventWatcherPhase::Default,
            [this](fcitx::Event &event) {
                auto &switchEvent = static_cast<fcitx::InputContextSwitchInputMethodEvent &>(event);
                if (isSwitchedByShift(event) && switchEvent.oldInputMethod() == "ime") {
                    replayShiftTap(*switchEvent.inputContext());
                }
            });
    }

    void activate(const fcitx::InputMethodEntry &, fcitx::InputContextEvent &event) override {
        InputContext &context = *event.inputContext();
        for (const char *name : kSwitchNames) {
            context.statusArea().addAction(fcitx::StatusGroup::InputMethod, &actions_[name]);
        }
        active_ = context.watch();
        hasShownFailure_ = false;
        reportFocus();
    }

    void deactivate(const fcitx::InputMethodEntry &entry, fcitx::InputContextEvent &event) override {
        if (!isSwitchedByShift(event)) {
            reset(entry, event);
        }
        if (event.inputContext() == active_.get()) {
            active_.unwatch();
        }
    }

    void reset(const fcitx::InputMethodEntry &, fcitx::InputContextEvent &event) override {
        InputContext &context = *event.inputContext();
        const Json params = Json::createObject().setString("context", getContextId(context));
        const std::string commit = server_.call("end_composition", params)["commit"].toString();
        // At a focus loss or a reset, fcitx5 or the application commits an inline preedit itself.
        const bool isCommitted = context.capabilityFlags().test(CapabilityFlag::Preedit) &&
                                 (event.type() == fcitx::EventType::InputContextFocusOut ||
                                  event.type() == fcitx::EventType::InputContextReset);
        drawPanel(context, Json());
        if (!isCommitted && !commit.empty()) {
            context.commitString(commit);
        }
    }

    void keyEvent(const fcitx::InputMethodEntry &, fcitx::KeyEvent &event) override {
        InputContext &context = *event.inputContext();
        active_ = context.watch();  // X11 and Wayland can each have a focused context
        const std::string fieldType = getFieldType(context);
        if (fieldType == "password") {
            return;
        }
        Json params = Json::createObject();
        params.setString("field", fieldType).setBoolean("is_release", event.isRelease());
        params.setInteger("keysym", event.rawKey().sym());
        params.setInteger("modifiers", static_cast<uint32_t>(event.rawKey().states()));
        const auto &panel = context.inputPanel();  // a composition keeps the text that it began with
        const bool isComposing = panel.clientPreedit().textLength() || panel.preedit().textLength();
        if (!event.isRelease() && !isComposing &&
            context.capabilityFlags().test(CapabilityFlag::SurroundingText) &&
            context.surroundingText().isValid()) {
            const auto &surrounding = context.surroundingText();
            params.setString("surrounding_text", getTextBeforeCursor(surrounding));
            params.setBoolean("has_selection", surrounding.cursor() != surrounding.anchor());
        }
        const std::string previousMode = actions_["mode"].shortText(&context);
        const Json update = callServer(context, "process_key", params);
        if (update["handled"].toBoolean()) {
            event.filterAndAccept();
        } else if (!update && !event.isRelease()) {
            drawFailureNotice(context);
        } else if (event.isRelease() && actions_["mode"].shortText(&context) != previousMode) {
            instance_->showInputMethodInformation(&context);
        }
    }

    std::string subMode(const fcitx::InputMethodEntry &, InputContext &context) override {
        return actions_["mode"].longText(&context);
    }

    std::string subModeLabelImpl(const fcitx::InputMethodEntry &, InputContext &context) override {
        return actions_["mode"].shortText(&context);
    }

private:
    // Switches the engine on again, and toggles its own mode instead. Otherwise Shift could not
    // reach Chinese in a field that starts in English.
    void replayShiftTap(InputContext &context) {
        instance_->activate();
        for (const bool isRelease : {false, true}) {
            Json params = Json::createObject().setString("field", getFieldType(context));
            params.setInteger("keysym", FcitxKey_Shift_L).setBoolean("is_release", isRelease);
            callServer(context, "process_key", params);
        }
        instance_->showInputMethodInformation(&context);
    }

    void reportFocus() {
        if (InputContext *context = active_.get()) {
            callServer(*context, "focus_context",
                       Json::createObject().setString("field", getFieldType(*context)));
        }
    }

    // Commits the preedit as typed, because the server that held the composition has failed.
    void commitPreedit() {
        if (InputContext *context = active_.get()) {
            const auto &panel = context->inputPanel();
            const std::string text = panel.clientPreedit().toString() + panel.preedit().toString();
            drawPanel(*context, Json());
            if (!text.empty()) {
                context->commitString(text);
            }
        }
    }

    Json callServer(InputContext &context, const char *method, Json params) {
        const Json update = server_.call(method, params.setString("context", getContextId(context)));
        if (const int deleteCount = update["delete_count"].toInteger()) {
            context.deleteSurroundingText(-deleteCount, deleteCount);
        }
        if (update["commit"]) {
            drawPanel(context, Json());  // so that a reset during the commit finds no preedit
            context.commitString(update["commit"].toString());
        }
        if (update["panel"]) {
            drawPanel(context, update["panel"]);
        }
        const Json switches = update["switches"];
        for (int index = 0; index < switches.getLength(); ++index) {
            const Json item = switches.getItem(index);
            auto &action = actions_[item["name"].toString()];
            action.setShortText(item["symbol"].toString());
            action.setLongText(item["label"].toString());
            action.update(&context);
        }
        if (switches) {
            context.updateUserInterface(fcitx::UserInterfaceComponent::StatusArea);
        }
        return update;
    }

    // An empty `panel` hides the preedit and the candidate window.
    void drawPanel(InputContext &context, const Json &panel) {
        auto &inputPanel = context.inputPanel();
        const bool hadInlinePreedit = !inputPanel.clientPreedit().empty();
        inputPanel.reset();
        if (const std::string text = panel["preedit"].toString(); !text.empty()) {
            fcitx::Text preedit(text, fcitx::TextFormatFlag::Underline);
            preedit.setCursor(getByteOffset(text, panel["cursor"].toInteger()));
            if (context.capabilityFlags().test(CapabilityFlag::Preedit)) {
                inputPanel.setClientPreedit(preedit);
            } else {
                inputPanel.setPreedit(preedit);
            }
        }
        if (const std::string text = panel["auxiliary"].toString(); !text.empty()) {
            inputPanel.setAuxUp(fcitx::Text(text));
        }
        if (panel["candidates"].getLength() > 0) {
            auto callback = [this, &context](const char *method, Json params) {
                callServer(context, method, params);
            };
            inputPanel.setCandidateList(std::make_unique<CandidatePage>(panel, callback));
        }
        if (hadInlinePreedit || !inputPanel.clientPreedit().empty()) {
            context.updatePreedit();
        }
        context.updateUserInterface(fcitx::UserInterfaceComponent::InputPanel);
    }

    // Shows the notice until the next key, once after each focus change.
    void drawFailureNotice(InputContext &context) {
        Json panel = Json::createObject();
        if (server_.isFailingRepeatedly() && !std::exchange(hasShownFailure_, true)) {
            panel.setString("auxiliary", kFailureNotice);
        }
        drawPanel(context, panel);
    }

    fcitx::Instance *instance_;
    std::map<std::string, fcitx::SimpleAction> actions_;  // by the name of the switch
    fcitx::TrackableObjectReference<InputContext> active_;
    std::unique_ptr<fcitx::HandlerTableEntry<fcitx::EventHandler>> capabilityWatcher_;
    std::unique_ptr<fcitx::HandlerTableEntry<fcitx::EventHandler>> switchWatcher_;
    bool hasShownFailure_ = false;
    ServerProcess server_;
};

class ImeEngineFactory : public fcitx::AddonFactory {
public:
    fcitx::AddonInstance *create(fcitx::AddonManager *manager) override {
        return new ImeEngine(manager->instance());
    }
};

}  // namespace

FCITX_ADDON_FACTORY(ImeEngineFactory)
