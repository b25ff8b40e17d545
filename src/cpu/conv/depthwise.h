// Convolution in which each filter sees one channel. As a matrix product it would use a single
// lane, so here the channels are the lanes, and the padding is skipped rather than written out.
#pragma once

#include "array/families/epilogue.h"
#include "array/families/window.h"
#include "array/tensor.h"

namespace tn::cpu {

bool suits_depthwise(const Dims& x_shape, const Dims& weight_shape);

// `bias` is contiguous.
Tensor depthwise_convolve(const Tensor& x, const Tensor& weight, const Epilogue& epilogue,
                          const Window& window, const Dims& y_shape);
Tensor depthwise_grad_x(const Tensor& grad, const Tensor& weight, const Window& window,
                        const Dims& x_shape);
Tensor depthwise_grad_weight(const Tensor& grad, const Tensor& x, const Window& window,
                             const Dims& weight_shape);

}  // namespace tn::cpu
