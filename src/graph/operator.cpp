#include "graph/operator.h"

#include "graph/memo.h"
#include "graph/run.h"

namespace tn::graph {
namespace {

template <class T>
const T& sole(const std::vector<T>& list, std::string_view name, const char* noun) {
  require(list.size() == 1, "its attribute ", name, " must be one ", noun);
  return list[0];
}

}  // namespace

bool Call::wants(size_t output) const {
  return output < node_.outputs.size() && node_.outputs[output] != kNoValue;
}

const Array& Call::optional(size_t input) const {
  return run_.value(input < node_.inputs.size() ? node_.inputs[input] : kNoValue);
}

const Array& Call::operator[](size_t input) const {
  const Array& given = optional(input);
  require(given.defined(), "its input ", input, " is missing");
  return given;
}

Arrays Call::inputs(size_t first) const {
  Arrays all;
  for (size_t input = first; input < input_count(); ++input) all.push_back(optional(input));
  return all;
}

const Attribute& Call::attribute(std::string_view name) const {
  const Attribute* found = node_.attribute(name);
  require(found != nullptr, "its attribute ", name, " is missing");
  return *found;
}

int64_t Call::integer(std::string_view name) const {
  return sole(attribute(name).integers, name, "integer");
}

int64_t Call::integer(std::string_view name, int64_t otherwise) const {
  return has(name) ? integer(name) : otherwise;
}

bool Call::flag(std::string_view name, bool otherwise) const {
  return has(name) ? integer(name) != 0 : otherwise;
}

double Call::real(std::string_view name) const {
  return sole(attribute(name).reals, name, "real number");
}

double Call::real(std::string_view name, double otherwise) const {
  return has(name) ? real(name) : otherwise;
}

std::string_view Call::text(std::string_view name) const {
  return sole(attribute(name).texts, name, "text");
}

std::string_view Call::text(std::string_view name, std::string_view otherwise) const {
  return has(name) ? text(name) : otherwise;
}

const IntList& Call::integers(std::string_view name) const { return attribute(name).integers; }

IntList Call::integers(std::string_view name, IntList otherwise) const {
  if (has(name)) return integers(name);
  return otherwise;
}

std::optional<IntList> Call::integers_from(size_t input, std::string_view name) const {
  if (has_input(input)) return (*this)[input].integers();
  if (has(name)) return integers(name);
  return std::nullopt;
}

RealList Call::reals(std::string_view name, RealList otherwise) const {
  if (has(name)) return attribute(name).reals;
  return otherwise;
}

const Graph& Call::graph(std::string_view name) const {
  return sole(attribute(name).graphs, name, "graph");
}

bool Call::is_training() const { return run_.is_training(); }
Device Call::device() const { return run_.device(); }

Device Call::device_for(int64_t count) const {
  return count <= kMostOnHost ? Device::cpu() : device();
}

Arrays Call::remembered(const Arrays& weights, FunctionRef<Arrays()> compute) const {
  return node_.is_remembered ? compute() : tn::graph::remembered(node_, weights, compute);
}

Arrays Call::run(const Graph& nested, const Arrays& inputs) const {
  return run_.run(nested, inputs);
}

Operators::Operators() {
  for (const auto* file = OperatorDefinitions::latest; file != nullptr; file = file->earlier_) {
    defining_ = file->domain_;
    file->define_(*this);
  }
}

// Never destroyed: other threads may still run models while the process exits.
const Operators& Operators::get() {
  static const Operators& all = *new Operators;
  return all;
}

const Operator* Operators::find(std::string_view domain, std::string_view name) const {
  const auto table = domains_.find(domain);
  if (table == domains_.end()) return nullptr;
  const auto found = table->second.find(name);
  return found == table->second.end() ? nullptr : &found->second;
}

void Operators::add(std::string_view name, Purity purity, decltype(Operator::lower) lower) {
  Operator made{defining_, std::string(name), purity, std::move(lower)};
  if (!domains_[defining_].try_emplace(std::string(name), std::move(made)).second) {
    fail(ErrorKind::kInternal, "the operator ", name, " is defined twice");
  }
}

void Operators::define(std::string_view name, Array (*lower)(const Call&), Purity purity) {
  add(name, purity, [lower](const Call& call) { return Arrays{lower(call)}; });
}

void Operators::define(std::string_view name, Arrays (*lower)(const Call&), Purity purity) {
  add(name, purity, lower);
}

void Operators::define_unary(std::string_view name, std::string_view op_name) {
  add(name, Purity::kPure,
      [&op = find_op(op_name)](const Call& call) { return Arrays{run_op(op, {call[0]})}; });
}

void Operators::define_binary(std::string_view name, std::string_view op_name) {
  add(name, Purity::kPure, [&op = find_op(op_name)](const Call& call) {
    return Arrays{run_op(op, {call[0], call[1]})};
  });
}

}  // namespace tn::graph
