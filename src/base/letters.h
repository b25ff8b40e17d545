// Changes the case of outside text, and makes it safe to print.
#pragma once

#include <string>
#include <string_view>

namespace tn {

// Changes ASCII letters alone, whatever the locale.
std::string lower_case(std::string_view raw);

// With control and non-UTF-8 bytes escaped. It is cut, and ends in "...", past `most_bytes`.
std::string printable(std::string_view raw, size_t most_bytes = std::string::npos);

}  // namespace tn
