// The work that a product or a convolution does on its result before storing it.
#pragma once

#include "array/family.h"

namespace tn {

// y = activation((product + bias) * scale + shift + residual). Each part may be left out.
struct Epilogue {
  static constexpr int kNoActivation = -1;

  family::In bias = {};      // a vector, with an element for each column or channel of y
  family::In residual = {};  // broadcasts to y
  // The math::kNumberOf a pointwise op of one operand, whose result has the compute type.
  int activation = kNoActivation;

  // Vectors like the bias. Both are given, or neither.
  family::In scale = {};
  family::In shift = {};

  Epilogue without_bias() const { return {{}, residual, activation, scale, shift}; }
  bool is_only_bias() const {
    return !residual.defined() && !scale.defined() && activation == kNoActivation;
  }
  void tensors(auto&& visit) {
    visit("bias", bias);
    visit("residual", residual);
    visit("scale", scale);
    visit("shift", shift);
  }
};

// Applies an epilogue to `y` in place, with a pointwise pass for each part. This is for kernels
// that cannot do it as they go. The vectors lie along `bias_axis`.
void apply_epilogue(const Tensor& y, const Epilogue& epilogue, int bias_axis);

}  // namespace tn
