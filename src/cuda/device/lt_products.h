// Matrix products by cuBLASLt, which sums in float32 and adds the bias before it rounds.
#pragma once

#include <map>

#include "array/tensor.h"
#include "cuda/device/lt_descriptors.h"
#include "cuda/device/workspace.h"

namespace tn::cuda {

class LtProducts {
 public:
  LtProducts(Context& context, Allocator& allocator, const std::optional<CublasLt>& api)
      : context_(context), api_(api), workspace_(context, allocator) {}

  // a b + bias, or no tensor if cuBLASLt declines or fails. float32 is multiplied as TF32.
  Tensor multiply(const Tensor& a, const Tensor& b, const Tensor& bias);

 private:
  struct Plan {
    LtDescriptors descriptors;
    lt::Choice choice;
  };

  std::optional<Plan> make_plan(const LtGeometry& geometry, const void* bias);

  Context& context_;
  const std::optional<CublasLt>& api_;
  std::mutex mutex_;
  Workspace workspace_;
  lt::Handle handle_ = nullptr;
  int64_t failures_ = 0;
  std::map<LtGeometry, std::optional<Plan>> plans_;
};

}  // namespace tn::cuda
