// Runs `ime serve --desktop` as a child process, and restarts it when it fails.
#pragma once

#include <fcitx-utils/event.h>
#include <fcitx-utils/log.h>
#include <poll.h>
#include <signal.h>
#include <spawn.h>
#include <sys/socket.h>
#include <sys/wait.h>
#include <unistd.h>

#include <algorithm>
#include <cerrno>
#include <functional>
#include <memory>
#include <string>

#include "json.h"

// Calls are synchronous, because fcitx5 needs to know at once whether a key was handled.
// `onReady` is called when a server has started, and `onFailure` when it has exited, returned an
// error or timed out.
class ServerProcess {
public:
    ServerProcess(fcitx::EventLoop &loop, std::function<void()> onReady,
                  std::function<void()> onFailure)
        : loop_(loop), onReady_(std::move(onReady)), onFailure_(std::move(onFailure)) {
        start();
    }
    ~ServerProcess() { stop(kExitTimeoutMs); }

    bool isFailingRepeatedly() const { return !isReady_ && restartDelayMs_ > 1000; }

    // Returns the result of `method`, or an empty value if no server is available.
    Json call(const char *method, const Json &params) {
        if (socket_ >= 0 && !isReady_) {
            receivePing(startTimeMs_ + kStartWaitMs);
        }
        if (!isReady_) {
            return Json();
        }
        const Status status = sendRequest(method, params)
                                  ? receiveLine(getTimeMs() + kResponseTimeoutMs)
                                  : Status::Closed;
        Json result = Json::parse(std::exchange(received_, ""))["result"];
        if (!result) {
            handleFailure(status == Status::TimedOut ? 0 : kExitTimeoutMs);
        } else if (result["handled"].toBoolean()) {
            restartDelayMs_ = 0;
        }
        return result;
    }

private:
    enum class Status { Received, TimedOut, Closed };

    // setup.py defines these macros from ../server_limits.py, which describes them.
    static constexpr int64_t kStartWaitMs = IME_START_WAIT_MS;
    static constexpr int64_t kResponseTimeoutMs = IME_RESPONSE_TIMEOUT_MS;
    static constexpr int64_t kExitTimeoutMs = IME_EXIT_TIMEOUT_MS;
    static constexpr int64_t kMaxRestartDelayMs = IME_MAX_RESTART_DELAY_MS;

    static int64_t getTimeMs() { return fcitx::now(CLOCK_MONOTONIC) / 1000; }

    void start() {
        startTimeMs_ = getTimeMs();
        received_.clear();
        int sockets[2];
        if (socketpair(AF_UNIX, SOCK_STREAM | SOCK_CLOEXEC, 0, sockets) != 0) {
            scheduleRestart();
            return;
        }
        socket_ = sockets[0];
        posix_spawn_file_actions_t actions;
        posix_spawn_file_actions_init(&actions);
        posix_spawn_file_actions_adddup2(&actions, sockets[1], STDIN_FILENO);
        posix_spawn_file_actions_adddup2(&actions, sockets[1], STDOUT_FILENO);
        const char *arguments[] = {IME_SERVER_COMMAND, nullptr};
        if (posix_spawn(&processId_, arguments[0], &actions, nullptr,
                        const_cast<char **>(arguments), environ) != 0) {
            processId_ = -1;  // handleReadable() sees the end of the stream
        }
        posix_spawn_file_actions_destroy(&actions);
        close(sockets[1]);
        sendRequest("ping", Json::createObject());
        socketEvent_ = loop_.addIOEvent(socket_, fcitx::IOEventFlag::In, [this](auto &&...) {
            handleReadable();
            return true;
        });
    }

    // Closes the server's input, and kills it if it has not exited after `timeoutMs`.
    void stop(int64_t timeoutMs) {
        isReady_ = false;
        if (socket_ < 0) {
            return;
        }
        socketEvent_->setEnabled(false);  // not destroyed, because its callback may be running
        shutdown(socket_, SHUT_WR);
        const int64_t deadlineMs = getTimeMs() + timeoutMs;
        do {
            received_.clear();
        } while (receiveLine(deadlineMs) == Status::Received);
        if (processId_ > 0 && waitpid(processId_, nullptr, WNOHANG) == 0) {
            kill(processId_, SIGKILL);
            waitpid(processId_, nullptr, 0);
        }
        close(std::exchange(socket_, -1));
    }

    void handleReadable() {
        if (isReady_) {  // the server sends nothing unrequested
            pollfd request{socket_, POLLIN, 0};
            if (poll(&request, 1, 0) > 0) {  // call() may have read since the loop's own poll
                handleFailure(kExitTimeoutMs);
            }
            return;
        }
        receivePing(0);
        if (isReady_) {
            onReady_();
        }
    }

    void receivePing(int64_t deadlineMs) {
        const Status status = receiveLine(deadlineMs);
        if (status == Status::Received) {
            received_.clear();
            isReady_ = true;
        } else if (status == Status::Closed) {
            handleFailure(kExitTimeoutMs);
        }
    }

    void handleFailure(int64_t exitTimeoutMs) {
        FCITX_WARN() << "ime: restarting `ime serve --desktop`";
        stop(exitTimeoutMs);
        scheduleRestart();
        onFailure_();
    }

    void scheduleRestart() {
        const uint64_t timeUs = (getTimeMs() + restartDelayMs_) * 1000, accuracyUs = 1000;
        restartDelayMs_ = std::clamp<int64_t>(2 * restartDelayMs_, 1000, kMaxRestartDelayMs);
        if (restartTimer_) {
            restartTimer_->setTime(timeUs);
            restartTimer_->setOneShot();
            return;
        }
        restartTimer_ = loop_.addTimeEvent(CLOCK_MONOTONIC, timeUs, accuracyUs, [this](auto &&...) {
            socketEvent_.reset();
            start();
            return true;
        });
    }

    bool sendRequest(const char *method, const Json &params) {
        Json request = Json::createObject();
        request.setString("jsonrpc", "2.0").setInteger("id", 0).setString("method", method);
        const std::string line = request.setValue("params", params).serialize() + "\n";
        // One request is outstanding at a time, and it is smaller than the socket's buffer.
        const ssize_t sent = send(socket_, line.data(), line.size(), MSG_NOSIGNAL | MSG_DONTWAIT);
        return sent == static_cast<ssize_t>(line.size());
    }

    // Appends to `received_` until it ends in a line break.
    Status receiveLine(int64_t deadlineMs) {
        while (!received_.ends_with('\n')) {
            pollfd request{socket_, POLLIN, 0};
            const int readyCount = poll(&request, 1, std::max<int64_t>(deadlineMs - getTimeMs(), 0));
            if (readyCount == 0) {
                return Status::TimedOut;
            }
            char buffer[4096];
            const ssize_t size = readyCount < 0 ? -1 : read(socket_, buffer, sizeof buffer);
            if (size > 0) {
                received_.append(buffer, size);
            } else if (size == 0 || errno != EINTR) {
                return Status::Closed;
            }
        }
        return Status::Received;
    }

    fcitx::EventLoop &loop_;
    std::function<void()> onReady_, onFailure_;
    std::unique_ptr<fcitx::EventSourceIO> socketEvent_;
    std::unique_ptr<fcitx::EventSourceTime> restartTimer_;
    std::string received_;
    pid_t processId_ = -1;
    int socket_ = -1;
    bool isReady_ = false;
    int64_t startTimeMs_ = 0, restartDelayMs_ = 0;
};
