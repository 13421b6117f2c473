// What Cython lacks to make a loop for each formula: functools.partial, at compile time.
#pragma once

#include "simd/vector.h"

namespace fastact {

template <auto Function, auto... Leading>
struct Partial {
    static constexpr auto function = Function;
};
template <class R, class Head, class... Rest, R (*Function)(Head, Rest...), auto First, auto... More>
struct Partial<Function, First, More...> {
    static PRIMITIVE R call(Rest... rest) { return Function(First, rest...); }
    static constexpr auto function = Partial<call, More...>::function;
};

// One copy of a function, for all its callers.
template <auto Function>
struct Shared;
template <class R, class... Arguments, R (*Function)(Arguments...)>
struct Shared<Function> {
    static __attribute__((noinline)) R call(Arguments... all) { return Function(all...); }
};

// Gives a formula as many parameters as it names.
template <auto Formula>
static PRIMITIVE Vec with_parameters(Vec x, const real* parameters) {
    if constexpr (std::is_invocable_v<decltype(Formula), Vec>) return Formula(x);
    else if constexpr (std::is_invocable_v<decltype(Formula), Vec, real>) return Formula(x, parameters[0]);
    else return Formula(x, parameters[0], parameters[1]);
}

}  // namespace fastact

#define PARTIAL(...) (fastact::Partial<__VA_ARGS__>::function)
#define SHARED_PARTIAL(...) (&fastact::Shared<PARTIAL(__VA_ARGS__)>::call)
#define FORMULA(function) (&fastact::with_parameters<function>)
