// A product as cuBLASLt is told of it. This needs neither a card nor a handle.
#pragma once

#include <memory>

#include "base/dtype.h"
#include "cuda/device/libraries.h"

namespace tn::cuda {

// Column-major: the result is m by n, and the bias has m elements. float32 stands for TF32.
struct LtGeometry {
  struct Operand {
    int operation;
    int64_t leading;
    int64_t stride;
    uint32_t alignment;  // of its first element, in bytes
    auto operator<=>(const Operand&) const = default;
  };
  auto operator<=>(const LtGeometry&) const = default;

  DType dtype;
  int64_t m;
  int64_t n;
  int64_t k;
  int32_t count;
  Operand a;
  Operand b;
  bool has_bias;
};

struct LtDescriptors {
  template <class Tag>
  using Owner = std::unique_ptr<Tag, lt::Status (*)(Tag*)>;

  // Throws kUnsupported if cuBLASLt refuses one.
  LtDescriptors(const CublasLt& api, const LtGeometry& geometry, uint64_t most_workspace);
  void point_at_bias(const CublasLt& api, const void* bias) const;

  Owner<lt::ProductTag> product;
  Owner<lt::LayoutTag> a;
  Owner<lt::LayoutTag> b;
  Owner<lt::LayoutTag> result;
  Owner<lt::PreferenceTag> preference;
};

}  // namespace tn::cuda
