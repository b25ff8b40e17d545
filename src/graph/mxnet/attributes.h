// MXNet's attributes, which its files hold as Python would print them.
#pragma once

#include "graph/graph.h"
#include "graph/mxnet/symbol.h"

namespace tn::graph::mxnet {

// Stands for `None` within a tuple of integers.
inline constexpr int64_t kNone = INT64_MIN;

// The text is always kept. A number, a bool or a tuple of them also fills `reals`, and `integers`
// if all are whole.
Attribute parse_attribute(std::string_view name, std::string_view value);

// Those that are `None`, and notes such as `__lr_mult__`, are left out. An axis of `None`
// is not always the default, so it leaves the flag "flattens".
std::vector<Attribute> attributes_of(const SymbolNode& node);

// Whether the node has that setting, as anything but 0, False or None.
bool is_set(const SymbolNode& node, std::string_view key);

// From MXNet's name for it, or its number. Nothing if there is no such type.
std::optional<DType> find_dtype(std::string_view name);

}  // namespace tn::graph::mxnet
