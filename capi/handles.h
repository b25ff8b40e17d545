// The objects behind handles. The tables are never destroyed, as other threads may still call in
// while the process exits.
#pragma once

#include "array/generator.h"
#include "autograd/variable.h"
#include "capi/guard.h"
#include "capi/handle_table.h"
#include "tenon/tenon.h"

namespace tn::capi {

inline HandleTable<Variable>& arrays() {
  static auto& table = *new HandleTable<Variable>("array", 0x5a);
  return table;
}

inline HandleTable<Generator>& generators() {
  static auto& table = *new HandleTable<Generator>("generator", 0x6e);
  return table;
}

inline std::shared_ptr<Generator> generator_for(tn_generator handle) {
  if (handle != TN_DEFAULT_GENERATOR) return generators().get(handle);
  return {std::shared_ptr<Generator>(), &default_generator()};
}

// The present values of some arrays, with their history.
inline std::vector<Value> tracked_values(std::span<const tn_array> handles) {
  std::vector<Value> values;
  values.reserve(handles.size());
  for (const tn_array handle : handles) values.push_back(arrays().get(handle)->snapshot(true));
  return values;
}

// Gives each of `count` arrays, which `array(i)` supplies, a handle in `slot(i)`, or none of them.
// A null array gets the handle 0.
template <class Array, class Slot>
void hand_out(size_t count, Array&& array, Slot&& slot) {
  size_t made = 0;
  try {
    for (; made < count; ++made) {
      VariablePtr next = array(made);
      slot(made) = next == nullptr ? 0 : arrays().add(std::move(next));
    }
  } catch (...) {
    while (made > 0) {
      if (slot(--made) != 0) arrays().remove(std::exchange(slot(made), 0));
    }
    throw;
  }
}

inline void hand_out(Values values, std::span<tn_array> handles) {
  hand_out(
      values.size(),
      [&](size_t i) {
        return values[i].defined() ? std::make_shared<Variable>(Value(values[i])) : nullptr;
      },
      [&](size_t i) -> tn_array& { return handles[i]; });
}

inline void describe(const Variable& variable, tn_array handle, tn_array_info& info) {
  const Variable::Description description = variable.describe();
  info.array = handle;
  info.dtype = static_cast<tn_dtype>(description.dtype);
  info.device = description.device.code();
  info.flags = (description.requires_grad ? TN_ARRAY_REQUIRES_GRAD : 0) |
               (description.recorded ? TN_ARRAY_RECORDED : 0);
  info.rank = description.shape.size();
  std::ranges::copy(description.shape, info.shape);
}

inline std::vector<VariablePtr> variables(const tn_array* handles, int32_t count,
                                          const char* name) {
  std::vector<VariablePtr> all;
  for (const tn_array handle : list(handles, count, name)) all.push_back(arrays().get(handle));
  return all;
}

}  // namespace tn::capi
