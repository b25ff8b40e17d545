// Matrix products.
#pragma once

#include "array/families/epilogue.h"

namespace tn::family {

// (batch..., M, K) by (batch..., K, N), neither of them empty. The result is row-major.
struct Matmul {
  static constexpr const char* kName = "matmul";
  using Result = Tensor;

  In a;
  In b;
  DType dtype = a->dtype;
  Epilogue epilogue = {};
  // False if b is known not to be a weight in inference, which a back end might keep packed.
  bool b_may_return = true;

  Dims result_shape() const {
    Dims shape = a->shape;
    shape.back() = b->shape.back();
    return shape;
  }
  void tensors(auto&& visit) {
    visit("a", a);
    visit("b", b);
    epilogue.tensors(visit);
  }
};

}  // namespace tn::family
