#include "graph/mxnet/attributes.h"

#include <charconv>
#include <cmath>

#include "formats/mxnet.h"

namespace tn::graph::mxnet {
namespace {

constexpr std::string_view kSeparators = "()[], \t\n";
constexpr double kLargestWhole = 0x1p62;

template <class Number>
std::optional<Number> to_number(std::string_view word) {
  Number number{};
  const char* end = word.data() + word.size();
  const auto [stop, error] = std::from_chars(word.data(), end, number);
  return error == std::errc() && stop == end ? std::optional(number) : std::nullopt;
}

// Adds to `integers` only if the word is whole. False if it is no number at all.
bool add_number(Attribute& attribute, std::string_view word) {
  if (word == "True" || word == "true") word = "1";
  if (word == "False" || word == "false") word = "0";
  if (word.ends_with('L')) word.remove_suffix(1);  // as Python 2 prints a long
  if (word.starts_with('+')) word.remove_prefix(1);
  if (const auto whole = word == "None" ? kNone : to_number<int64_t>(word)) {
    attribute.integers.push_back(*whole);
    attribute.reals.push_back(static_cast<double>(*whole));
    return true;
  }
  const auto real = to_number<double>(word);
  if (!real) return false;
  attribute.reals.push_back(*real);
  if (std::abs(*real) <= kLargestWhole && *real == std::trunc(*real)) {
    attribute.integers.push_back(static_cast<int64_t>(*real));
  }
  return true;
}

}  // namespace

Attribute parse_attribute(std::string_view name, std::string_view value) {
  Attribute attribute{.name = std::string(name), .texts = {std::string(value)}};
  size_t start = value.find_first_not_of(kSeparators);
  while (start != std::string_view::npos) {
    const size_t end = value.find_first_of(kSeparators, start);
    if (!add_number(attribute, value.substr(start, end - start))) {
      attribute.reals.clear();
      break;
    }
    start = value.find_first_not_of(kSeparators, end);
  }
  if (attribute.integers.size() != attribute.reals.size()) attribute.integers.clear();
  return attribute;
}

std::vector<Attribute> attributes_of(const SymbolNode& node) {
  std::vector<Attribute> attributes;
  for (const auto& [key, value] : node.settings) {
    if (key.starts_with("__")) continue;
    if (value != "None") {
      attributes.push_back(parse_attribute(key, value));
    } else if (key == "axis") {
      attributes.push_back(parse_attribute("flattens", "True"));
    }
  }
  return attributes;
}

bool is_set(const SymbolNode& node, std::string_view key) {
  const std::string_view value = node.setting(key, "None");
  return value != "None" && parse_attribute(key, value).reals != RealList{0};
}

std::optional<DType> find_dtype(std::string_view name) {
  for (int number = 0; is_dtype(number); ++number) {
    const auto dtype = static_cast<DType>(number);
    const std::optional<int32_t> flag = formats::mxnet_type_flag(dtype);
    if (flag && (name == traits(dtype).name || name == text(*flag))) return dtype;
  }
  return std::nullopt;
}

}  // namespace tn::graph::mxnet
