// Detects the CPU's vector instruction sets at run time, and compiles loops for each of them.
#pragma once
#include <string.h>

#define ALWAYS_INLINE inline __attribute__((always_inline))

enum {
    INSTRUCTION_SET_PLAIN,
    INSTRUCTION_SET_AVX2,
    INSTRUCTION_SET_VNNI,
    INSTRUCTION_SET_NEON,
    INSTRUCTION_SET_DOTPROD,
};

#if defined(__x86_64__)
#define TARGET_AVX2 __attribute__((target("avx2")))
#define TARGET_VNNI __attribute__((target("avx512f,avx512bw,avx512vnni")))

// `flatten` inlines the task and its callees, so that they compile for the caller's target.
template <class Task> TARGET_AVX2 __attribute__((flatten)) static void run_with_avx2(Task task) {
    task();
}
template <class Task> TARGET_VNNI __attribute__((flatten)) static void run_with_vnni(Task task) {
    task();
}

#elif defined(__aarch64__)
// TARGET_DOTPROD stays undefined under clang 15 and older, which declare the dot-product intrinsics
// only if the whole file is compiled for the extension. Apple clang does that by default on macOS.
#if defined(__ARM_FEATURE_DOTPROD)
#define TARGET_DOTPROD
#elif !defined(__clang__)
#define TARGET_DOTPROD __attribute__((target("arch=armv8.2-a+dotprod")))
#elif __clang_major__ >= 16
#define TARGET_DOTPROD __attribute__((target("dotprod")))
#endif

#if defined(__linux__)
#include <sys/auxv.h>
#elif defined(__APPLE__)
#include <sys/sysctl.h>
#endif

static inline bool has_dotprod_extension() {
#if defined(__linux__)
    return getauxval(AT_HWCAP) & (1 << 20);  // HWCAP_ASIMDDP, which old C libraries do not define
#elif defined(__APPLE__)
    // macOS 11 lacks this key, but every Mac with Apple silicon has the extension.
    int value = 0;
    size_t size = sizeof value;
    return sysctlbyname("hw.optional.arm.FEAT_DotProd", &value, &size, nullptr, 0) != 0 || value;
#else
    return false;
#endif
}
#endif

// Returns -1 if the name is unknown or this CPU does not support the instruction set.
static inline int find_instruction_set(const char *name) {
#if defined(__x86_64__)
    if (!strcmp(name, "avx512-vnni") && __builtin_cpu_supports("avx512bw") &&
        __builtin_cpu_supports("avx512vnni"))
        return INSTRUCTION_SET_VNNI;
    if (!strcmp(name, "avx2") && __builtin_cpu_supports("avx2")) return INSTRUCTION_SET_AVX2;
#elif defined(__aarch64__)
#if defined(TARGET_DOTPROD)
    if (!strcmp(name, "neon-dotprod") && has_dotprod_extension()) return INSTRUCTION_SET_DOTPROD;
#endif
    if (!strcmp(name, "neon")) return INSTRUCTION_SET_NEON;
#endif
    return strcmp(name, "plain") ? -1 : INSTRUCTION_SET_PLAIN;
}

// Returns the name of the supported instruction set at `index`, fastest first, or null at the end.
static inline const char *get_supported_instruction_set(size_t index) {
    static const char *const NAMES[] = {"avx512-vnni", "avx2", "neon-dotprod", "neon", "plain"};
    for (const char *name : NAMES)
        if (find_instruction_set(name) >= 0 && index-- == 0) return name;
    return nullptr;
}

// NEON is part of the AArch64 baseline, so on Arm the default target already vectorises `task`.
template <class Task>
static inline void run_with_instruction_set([[maybe_unused]] int instruction_set, Task task) {
#if defined(__x86_64__)
    if (instruction_set == INSTRUCTION_SET_VNNI) return run_with_vnni(task);
    if (instruction_set == INSTRUCTION_SET_AVX2) return run_with_avx2(task);
#endif
    task();
}

// Calls a copy of `function` whose loops the compiler has vectorised for `instruction_set`.
#define CALL_VECTORISED(instruction_set, function, ...) \
    run_with_instruction_set(instruction_set, [&] { function(__VA_ARGS__); })
