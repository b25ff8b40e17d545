#pragma once

namespace tenon::cli {

constexpr int kFailure = 1;
constexpr int kMisuse = 2;

}  // namespace tenon::cli
