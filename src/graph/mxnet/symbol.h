// MXNet's -symbol.json as it stands, before anything is known of its operators.
#pragma once

#include <compare>
#include <cstdint>
#include <span>
#include <string>
#include <string_view>
#include <vector>

namespace tn::graph::mxnet {

// docs/mxnet.md states these limits.
inline constexpr int64_t kLongestSymbol = 64 << 20;
inline constexpr int64_t kMostSettingsOfNode = 256;
inline constexpr int64_t kMostSettings = 2'000'000;

// One output of a node.
struct Port {
  int32_t node;
  int32_t output;

  auto operator<=>(const Port&) const = default;
};

struct SymbolNode {
  std::string op;
  std::string name;
  std::vector<std::pair<std::string, std::string>> settings = {};
  std::vector<Port> inputs = {};

  bool is_variable() const { return op == "null"; }
  // `otherwise` if the node lacks the setting.
  std::string_view setting(std::string_view key, std::string_view otherwise = {}) const;
};

// Each node comes after those that it reads.
struct Symbol {
  std::vector<SymbolNode> nodes;
  std::vector<Port> heads;
  int64_t version = 800;          // 10901 is 1.9.1; the oldest files give none
  bool has_numpy_shapes = false;  // whether a size of 0 is a size, and not "unknown"
};

// Refuses a file that is too long, so that it need not be read.
void check_symbol_size(int64_t bytes);

// The forms of before MXNet 0.9.5 are brought up to that version. Throws kIo.
Symbol parse_symbol(std::string_view json);

// The JSON of the part of `symbol` that `heads` need.
std::string write_symbol(const Symbol& symbol, std::span<const Port> heads);

}  // namespace tn::graph::mxnet
