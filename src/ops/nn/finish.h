// The steps that follow a product or a convolution in a network:
//
//   activation(product(x, weight, bias) * scale + shift + residual)
//
// Where nothing is being recorded they become the kernel's epilogue. Otherwise they are ordinary
// ops, with those ops' gradients.
#pragma once

#include <functional>
#include <optional>

#include "array/families/epilogue.h"
#include "dispatch/op.h"

namespace tn {

class FinishedLayer {
 public:
  // x, the weight, the bias, the scale, the shift and the residual. The last four are optional.
  using Arrays = std::array<Value, 6>;

  // `shape` is the product's.
  FinishedLayer(Arrays arrays, std::optional<std::string_view> activation, const Dims& shape,
                int channel_axis);

  bool suits_kernel() const;
  // It borrows from this object.
  Epilogue epilogue() const;
  // `product` takes x, the weight and the bias, which have one compute type.
  Value in_ops(const std::function<Value(Values)>& product) const;

 private:
  enum Place { kX, kWeight, kBias, kScale, kShift, kResidual };

  Arrays arrays_;
  int activation_ = Epilogue::kNoActivation;
  Dims shape_;
  int channel_axis_;
};

}  // namespace tn
