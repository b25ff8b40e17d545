// Matrix products: by cuBLAS where it can, and else by our own kernel.
#pragma once

#include "array/tensor.h"
#include "cuda/device/launcher.h"

namespace tn::cuda {

class Products {
 public:
  Products(Context& context, Launcher& launcher, const Cublas& cublas);

  // c = a b, or c += a b. All have one rank, batch shape and compute type, and c is row-major.
  // If it has three axes, there may be gaps between its matrices.
  void multiply(const Tensor& c, const Tensor& a, const Tensor& b, bool accumulate);

 private:
  void multiply_with_kernel(const Tensor& c, const Tensor& a, const Tensor& b, bool accumulate);
  void check(cublas::Status status, const char* call);

  Context& context_;
  Launcher& launcher_;
  const Cublas& cublas_;
  std::mutex mutex_;  // a handle is for one thread at a time
  cublas::Handle handle_ = nullptr;
  bool uses_tf32_ = false;
};

}  // namespace tn::cuda
