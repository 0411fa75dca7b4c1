// Calls a function with arguments that the stepper supplies, and shows the stepper what comes back.
#pragma once

#include <cstdint>
#include <tuple>
#include <type_traits>
#include <utility>

namespace tensix_verify {

// Shared with verifier/frontend/survey/linking.py.
constexpr uint32_t ARGUMENTS = 0x76780000, RESULTS = 0x76790000, SLOT_WORDS = 16;

template <class T>
constexpr uint32_t words_in = (sizeof(T) + 3) / 4;

template <class T>
[[gnu::always_inline]] inline T argument(uint32_t slot) {
    static_assert(std::is_trivially_copyable_v<T> && words_in<T> <= SLOT_WORDS, "the argument is too complex");
    const auto source = reinterpret_cast<volatile uint32_t*>(ARGUMENTS) + SLOT_WORDS * slot;
    if constexpr (std::is_same_v<T, bool>) {
        return source[0] != 0;
    } else {
        [[clang::uninitialized]] uint32_t words[words_in<T>];
        for (uint32_t at = 0; at < words_in<T>; ++at) words[at] = source[at];
        [[clang::uninitialized]] T value;
        __builtin_memcpy(&value, words, sizeof(T));
        return value;
    }
}

template <class T>
[[gnu::always_inline]] inline void show(const T& value) {
    static_assert(std::is_trivially_copyable_v<T>, "the result is too complex");
    [[clang::uninitialized]] uint32_t words[words_in<T>] = {};
    __builtin_memcpy(words, &value, sizeof(T));
    for (uint32_t word : words) *reinterpret_cast<volatile uint32_t*>(RESULTS) = word;
}

template <class Parameter, class T>
[[gnu::always_inline]] inline void show_if_changeable(const T& value) {
    if constexpr (std::is_reference_v<Parameter> && !std::is_const_v<std::remove_reference_t<Parameter>>) show(value);
}

template <class Result, class... Parameters, size_t... SLOTS>
[[gnu::always_inline]] inline void drive(Result (*function)(Parameters...), std::index_sequence<SLOTS...>) {
    // A caller can write through such a result, or pass such an argument that changes under the function.
    static_assert(!std::is_reference_v<Result>, "the result is a reference");
    static_assert((!std::is_volatile_v<std::remove_reference_t<Parameters>> && ...), "an argument is volatile");
    // Two references could be to one object, which the separate copies here would hide.
    constexpr int references = (0 + ... + std::is_reference_v<Parameters>);
    constexpr int constants = (0 + ... + std::is_const_v<std::remove_reference_t<Parameters>>);
    static_assert(references < 2 || references == constants, "two arguments may be one object");

    std::tuple<std::decay_t<Parameters>...> values{argument<std::decay_t<Parameters>>(SLOTS)...};
    if constexpr (std::is_void_v<Result>) {
        function(static_cast<Parameters>(std::get<SLOTS>(values))...);
    } else {
        show(function(static_cast<Parameters>(std::get<SLOTS>(values))...));
    }
    (show_if_changeable<Parameters>(std::get<SLOTS>(values)), ...);
}

template <class Result, class... Parameters>
[[gnu::always_inline]] inline void drive(Result (*function)(Parameters...)) {
    drive(function, std::index_sequence_for<Parameters...>());
}

}  // namespace tensix_verify
