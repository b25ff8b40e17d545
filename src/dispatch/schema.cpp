#include "dispatch/schema.h"

#include <algorithm>
#include <locale>
#include <sstream>

namespace tn {
namespace {

// Removes the text before the first of `separators`, and that separator, and returns the text.
std::string_view take_until(std::string_view& rest, std::string_view separators) {
  rest.remove_prefix(std::min(rest.find_first_not_of(' '), rest.size()));
  const std::string_view taken = rest.substr(0, rest.find_first_of(separators));
  rest.remove_prefix(std::min(taken.size() + 1, rest.size()));
  return taken;
}

template <class T>
T parse_number(std::string_view digits) {
  std::istringstream stream{std::string(digits)};
  stream.imbue(std::locale::classic());
  T number{};
  if (!(stream >> number) || !stream.eof()) fail(ErrorKind::kInternal, "bad default ", digits);
  return number;
}

// `given` is part of a string literal, which a string default may therefore borrow.
Argument parse_default(std::string_view given, Kind kind) {
  Argument argument;
  if (given.empty() || given == "none") return argument;
  argument.kind = kind;
  const auto dtype = std::ranges::find(kDTypes, given, &DTypeTraits::name);
  if (kind == Kind::kBool) {
    argument.integer = given == "true" ? 1 : 0;
  } else if (kind == Kind::kString) {
    argument.text = given;
  } else if (kind == Kind::kDevice && given == "cpu") {
    argument.integer = Device::cpu().code();
  } else if (kind == Kind::kDType && dtype != kDTypes.end()) {
    argument.integer = dtype - kDTypes.begin();
  } else if (kind == Kind::kFloat) {
    argument.real = parse_number<double>(given);
  } else {
    argument.kind = Kind::kInt;
    argument.integer = parse_number<int64_t>(given);
  }
  return argument;
}

std::string results_text(int count) {
  if (count == kVariadic) return "arrays";
  if (count == 1) return "array";
  std::string list;
  for (int i = 0; i < count; ++i) list += i == 0 ? "array" : ", array";
  return text("(", list, ")");
}

}  // namespace

void parse_signature(std::string_view signature, std::span<const Registry::ParamType> types,
                     Op& op) {
  op.name = take_until(signature, "(");
  op.schema = op.name + "(";
  for (const Registry::ParamType& type : types) {
    std::string_view entry = take_until(signature, ",)");
    const std::string_view name = take_until(entry, "=");
    op.schema += text(op.params.empty() ? "" : ", ", name, ": ", type.kind, type.written ? "!" : "",
                      entry.empty() ? "" : " = ", entry);
    op.params.push_back({std::string(name), type.kind, type.written, std::string(entry),
                         parse_default(entry, type.kind)});
  }
  if (!signature.empty() || op.params.back().name.empty() || types.size() > kMaxParams) {
    fail(ErrorKind::kInternal, "the signature of ", op.name, " does not match its function");
  }
  op.schema += ") -> " + results_text(op.result_count);
}

}  // namespace tn
