#include "array/kernel_call.h"

#include <list>

#include "array/compute.h"
#include "array/view.h"

namespace tn {

const Tensor family::kNoTensor;

void fail_for_lack_of_kernel(const Backend& backend, const char* family) {
  fail(ErrorKind::kUnsupported, backend.device(), " has no kernel for this call of ", family);
}

void run_widened(KernelCall& call, DType compute, DType result_dtype, FunctionRef<void()> run) {
  using family::Access;
  struct Widened {
    const Tensor* original;
    Access access;
    Tensor copy;
  };
  std::list<Widened> copies;
  call.for_each_tensor([&](const char* /*name*/, Access access, const Tensor*& tensor) {
    if (access == Access::kReadAsIs || tensor->dtype == compute) return;
    // A broadcast stays a broadcast, so that a matrix shared by a batch is converted only once.
    Tensor copy =
        access == Access::kWrite
            ? empty_like(*tensor, compute)
            : view::broadcast(cast(view::without_repeats(*tensor), compute), tensor->shape);
    copies.push_back({tensor, access, std::move(copy)});
    tensor = &copies.back().copy;
  });
  run();
  for (const auto& [original, access, copy] : copies) {
    if (access != Access::kRead) original->backend().copy(*original, copy);
  }
  copies.clear();
  call.for_each_result([&](const char* /*name*/, Tensor& result, family::Rounding rounding) {
    if (rounding == family::Rounding::kToDType) result = cast(result, result_dtype);
  });
}

}  // namespace tn
