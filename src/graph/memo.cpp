#include "graph/memo.h"

#include "array/derived.h"
#include "base/switches.h"
#include "dispatch/precision.h"
#include "graph/export/tracer.h"

namespace tn::graph {
namespace {

// Nothing, unless each is an array whose contents can be recognised and whose history is not
// needed.
std::optional<std::vector<Tensor>> plain_tensors(const Arrays& arrays) {
  std::vector<Tensor> tensors;
  tensors.reserve(arrays.size());
  for (const Array& array : arrays) {
    if (!array.defined() || array.is_sequence() || array.tracked()) return std::nullopt;
    tensors.push_back(array.variable()->snapshot(false).untracked());
    if (tensors.back().storage.is_exposed()) return std::nullopt;
  }
  return tensors;
}

}  // namespace

Arrays remembered(const Node& node, const Arrays& sources, FunctionRef<Arrays()> compute) {
  if (node.serial == 0 || exporting::is_any_trace_open()) return compute();
  Arrays given;
  std::ranges::copy_if(sources, std::back_inserter(given), &Array::defined);
  const std::optional<std::vector<Tensor>> tensors = plain_tensors(given);
  if (!tensors || tensors->empty()) return compute();
  DerivedKey key{0, node.serial, MixedPrecisionScope::is_on() ? 1 : 0,
                 is_on(Switch::kMixedFloat16) ? 1 : 0};
  for (const Tensor& tensor : *tensors) {
    key.push_back(static_cast<int64_t>(tensor.storage.id()));
    key.push_back(static_cast<int64_t>(tensor.storage.version()));
    append_layout(key, tensor);
  }
  const Storage& owner = std::ranges::max_element(*tensors, {}, &Tensor::bytes)->storage;
  Recollection found = recall_derived(owner, key);
  Arrays results;
  for (Tensor& kept : found.kept) results.emplace_back(Value(std::move(kept)));
  if (!results.empty()) return results;

  results = compute();
  // A view of a source would keep it alive, and make each write to it a copy.
  const auto is_view = [&](const Tensor& result) {
    return std::ranges::any_of(
        *tensors, [&](const Tensor& source) { return source.storage.id() == result.storage.id(); });
  };
  if (const auto made = found.room > 0 ? plain_tensors(results) : std::nullopt) {
    if (std::ranges::none_of(*made, is_view)) keep_derived(owner, key, *made);
  }
  return results;
}

}  // namespace tn::graph
