#pragma once

#include <charconv>
#include <optional>
#include <string_view>

#include "tenon/tenon.h"

namespace tenon::cli {

/// Takes cpu, gpu or gpu:INDEX.
inline std::optional<tn_device> parse_device(std::string_view name) {
  if (name == "cpu") return TN_CPU;
  if (name == "gpu") return TN_GPU(0);
  constexpr std::string_view kPrefix = "gpu:";
  if (!name.starts_with(kPrefix)) return std::nullopt;
  name.remove_prefix(kPrefix.size());
  uint16_t index = 0;
  const auto [end, error] = std::from_chars(name.data(), name.data() + name.size(), index);
  if (error != std::errc() || end != name.data() + name.size()) return std::nullopt;
  return TN_GPU(index);
}

}  // namespace tenon::cli
