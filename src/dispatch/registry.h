// The table of all ops.
#pragma once

#include "dispatch/binding.h"

namespace tn {

class Registry {
 public:
  // Complete and constant from the first call on.
  static const Registry& get();

  // In order of name.
  std::span<const Op> ops() const { return ops_; }
  // Throws with the nearest name if there is no such op.
  const Op& find(std::string_view name) const;

  // `signature` gives the names and defaults, as in "sum(x, axes=none, keepdims=false)". The kinds
  // come from the function's own parameters.
  template <class Result, class... Params>
  void define(std::string_view signature, Result (*function)(Params...), uint32_t flags,
              std::string_view summary) {
    const ParamType types[] = {{Binding<Params>::kKind, std::is_same_v<Params, Written>}...};
    define(signature, types, kResultCount<Result>, flags, summary,
           [function](const Input* inputs, Results& results) {
             call_bound(function, inputs, results, std::index_sequence_for<Params...>{});
           });
  }

  struct ParamType {
    Kind kind;
    bool written;
  };
  void define(std::string_view signature, std::span<const ParamType> types, int result_count,
              uint32_t flags, std::string_view summary, decltype(Op::run) run);

 private:
  Registry();

  std::vector<Op> ops_;
};

// A file of ops has one of these at namespace scope, so that no list of the files is needed:
//
//   const OpDefinitions kShapeOps([](Registry& registry) { registry.define(...); });
class OpDefinitions {
 public:
  explicit OpDefinitions(void (*define)(Registry&)) noexcept
      : define_(define), earlier_(std::exchange(latest, this)) {}

 private:
  friend class Registry;

  static inline constinit const OpDefinitions* latest = nullptr;

  void (*define_)(Registry&);
  const OpDefinitions* earlier_;
};

}  // namespace tn
