// Catch2 2.x or 3.x, whichever the build found.
#pragma once

// Catch2's macros use __COUNTER__, of which Clang 22 warns where they are expanded.
#if defined(__clang__) && __clang_major__ >= 22
#pragma clang diagnostic ignored "-Wc2y-extensions"
#endif

#if TENON_CATCH_MAJOR >= 3
#include <catch2/catch_test_macros.hpp>
#else
#define CATCH_CONFIG_DISABLE_MATCHERS
#include <catch2/catch.hpp>
#endif
