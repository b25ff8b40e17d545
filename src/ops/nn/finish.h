// The steps that follow a product or a convolution in a network. Where nothing is being recorded,
// they become the kernel's epilogue. Otherwise they are ordinary ops, with those ops' gradients.
#pragma once

#include <optional>

#include "array/families/epilogue.h"
#include "dispatch/op.h"

namespace tn {

// activation(y * scale + shift + residual). Each part may be left out.
class Finish {
 public:
  Finish(const Value& scale, const Value& shift, const Value& residual,
         std::optional<std::string_view> activation);

  // Throws unless the vectors suit a result with so many channels.
  void check_channels(int64_t channels) const;
  // Whether a kernel may do it, for a product of these arrays that has that shape.
  bool suits_kernel(std::initializer_list<const Value*> factors, const Dims& shape) const;
  Epilogue as_epilogue(const Tensor& bias) const {
    return {bias, residual_, activation_, scale_, shift_};
  }
  Value in_ops(Value y, int channel_axis) const;

 private:
  const Value& scale_;
  const Value& shift_;
  const Value& residual_;
  int activation_ = Epilogue::kNoActivation;
};

}  // namespace tn
