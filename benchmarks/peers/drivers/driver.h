// The line protocol (see README.md), shared by every engine's driver.
#pragma once

#include <unistd.h>

#include <chrono>
#include <cstdio>
#include <cstdlib>
#include <ctime>
#include <filesystem>
#include <iostream>
#include <stdexcept>
#include <string>
#include <vector>

using StringList = std::vector<std::string>;

struct Engine {
    virtual ~Engine() = default;
    // Drops the current input without learning. `context` is the text before the cursor.
    virtual void reset(const std::string &context) = 0;
    // One keystroke.
    virtual void press_key(char c) = 0;
    // A whole input, after reset(). Engines override it where that is faster.
    virtual void press_keys(const std::string &keys) {
        for (char c : keys) press_key(c);
    }
    // The first `limit` candidates for the keys that no selection has consumed yet.
    virtual StringList get_candidates(size_t limit) = 0;
    // Selects from the last get_candidates(). Returns true if that commits and learns the whole
    // input.
    virtual bool select_candidate(size_t rank) = 0;

    virtual StringList convert(const std::string &context, const std::string &keys, size_t limit) {
        reset(context);
        press_keys(keys);
        return get_candidates(limit);
    }
};

// Returns a path in the unpacked packages. The wrapper that build.sh writes sets `variable`.
inline std::string get_path_under(const char *variable, const std::string &path) {
    const char *directory = getenv(variable);
    if (!directory) throw std::runtime_error(std::string(variable) + " is not set");
    return directory + ("/" + path);
}
inline std::string get_share_path(const std::string &path) {
    return get_path_under("PEER_SHARE", path);
}
inline std::string get_library_path(const std::string &path) {
    return get_path_under("PEER_LIB", path);
}

inline bool starts_with(const std::string &text, const std::string &prefix) {
    return text.compare(0, prefix.size(), prefix) == 0;
}

inline void append_utf8(std::string &result, char32_t c) {
    int continuation_count = c < 0x80 ? 0 : c < 0x800 ? 1 : c < 0x10000 ? 2 : 3;
    static const unsigned char lead_bytes[] = {0x00, 0xC0, 0xE0, 0xF0};
    result += char(lead_bytes[continuation_count] | c >> 6 * continuation_count);
    while (continuation_count--) result += char(0x80 | (c >> 6 * continuation_count & 0x3F));
}

namespace protocol {

constexpr size_t kConvertLimit = 10, kPageSize = 5, kSearchLimit = 100, kMaxKeys = 200;

inline std::string join_strings(const StringList &parts, char separator) {
    std::string result;
    for (size_t i = 0; i < parts.size(); i++) {
        if (i) result += separator;
        result += parts[i];
    }
    return result;
}

inline StringList split_fields(const std::string &line) {
    StringList fields(1);
    for (char c : line) {
        if (c == '\t')
            fields.emplace_back();
        else
            fields.back() += c;
    }
    return fields;
}

inline bool are_keys_valid(const std::string &keys) {
    return !keys.empty() && keys.size() <= kMaxKeys && keys[0] != '\'' &&
           keys.find_first_not_of("abcdefghijklmnopqrstuvwxyz'") == std::string::npos;
}

inline std::string time_keys(Engine &engine, const std::string &keys, const std::string &context) {
    using Clock = std::chrono::steady_clock;
    StringList times;
    engine.reset(context);
    for (char c : keys) {
        auto start = Clock::now();
        engine.press_key(c);
        engine.get_candidates(kPageSize);
        std::chrono::nanoseconds elapsed = Clock::now() - start;
        times.push_back(std::to_string(elapsed.count()));
    }
    return join_strings(times, ' ');
}

// Returns the processor nanoseconds for the first candidate of each of `inputs`.
inline std::string time_batch(Engine &engine, const StringList &inputs) {
    for (const std::string &keys : inputs)
        if (!are_keys_valid(keys)) return "error";
    std::clock_t start = std::clock();
    for (const std::string &keys : inputs) engine.convert("", keys, 1);
    return std::to_string((std::clock() - start) * (1'000'000'000 / CLOCKS_PER_SEC));
}

inline std::string enter_text(Engine &engine, const std::string &keys, std::string expected,
                              const std::string &context) {
    StringList ranks;
    engine.reset(context);
    engine.press_keys(keys);
    while (!expected.empty()) {
        StringList candidates = engine.get_candidates(kSearchLimit);
        size_t best_rank = 0, best_length = 0;
        for (size_t i = 0; i < candidates.size(); i++) {
            if (candidates[i].size() > best_length && starts_with(expected, candidates[i])) {
                best_rank = i;
                best_length = candidates[i].size();
            }
        }
        if (!best_length) break;
        ranks.push_back(std::to_string(best_rank));
        expected.erase(0, best_length);
        if (engine.select_candidate(best_rank))
            return expected.empty() ? join_strings(ranks, ' ') : "fail";
    }
    return "fail";
}

inline std::string handle_request(Engine &engine, const std::string &line) {
    StringList fields = split_fields(line);
    if (fields[0] == "convert" && fields.size() == 3 && are_keys_valid(fields[2]))
        return join_strings(engine.convert(fields[1], fields[2], kConvertLimit), '\t');
    if ((fields[0] == "type" || fields[0] == "type-unread") &&
        (fields.size() == 2 || fields.size() == 3) && are_keys_valid(fields[1]))
        return time_keys(engine, fields[1], fields.size() == 3 ? fields[2] : "");
    if (fields[0] == "batch") return time_batch(engine, {fields.begin() + 1, fields.end()});
    if (fields[0] == "enter" && (fields.size() == 3 || fields.size() == 4) &&
        are_keys_valid(fields[1]))
        return enter_text(engine, fields[1], fields[2], fields.size() == 4 ? fields[3] : "");
    return "error";
}

}  // namespace protocol

// Runs an engine, built from the path of an empty user directory, until stdin closes.
template <class EngineType>
int serve_requests() {
    // Some engines print to stdout: send that to stderr and keep the original for responses.
    FILE *response_stream = fdopen(dup(STDOUT_FILENO), "w");
    dup2(STDERR_FILENO, STDOUT_FILENO);

    std::string user_directory = std::filesystem::temp_directory_path() / "ime-peer-XXXXXX";
    if (!mkdtemp(user_directory.data())) {
        perror("mkdtemp");
        return 1;
    }
    setenv("HOME", user_directory.c_str(), 1);

    int status = 0;
    try {
        EngineType engine(user_directory);
        for (std::string line; std::getline(std::cin, line);) {
            fprintf(response_stream, "%s\n", protocol::handle_request(engine, line).c_str());
            fflush(response_stream);
        }
    } catch (const std::exception &error) {
        fprintf(stderr, "%s\n", error.what());
        status = 1;
    }
    std::filesystem::remove_all(user_directory);
    return status;
}
