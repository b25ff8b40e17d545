// The test that a device passes before its first use. The inputs are small whole numbers, so every
// sum is exact in any order, and the expected values come from plain loops on the host.
//
// Each function throws kDeviceFailure with the first wrong element.
#pragma once

#include "array/backend.h"
#include "array/families/attend.h"
#include "array/families/window.h"
#include "base/function_ref.h"

namespace tn {

// Copies, a pointwise kernel, a reduction and a matrix product.
void check_basic_kernels(Backend& backend);

// The three passes. Another `variant` has other values, so that memory left by one run cannot pass
// for the results of the next.
void check_convolution(Backend& backend, int variant);

// The next two test a path by itself, in any floating dtype, and on sizes that suit tensor cores.

// a b + bias, where the bias may be undefined.
using ProductPath = FunctionRef<Tensor(const Tensor& a, const Tensor& b, const Tensor& bias)>;
void check_fast_product(Backend& backend, DType dtype, ProductPath multiply);

// The operands come in the order that the pass's family has them.
using ConvolutionPath = FunctionRef<Tensor(const Tensor& first, const Tensor& second,
                                           const Window& window, const Dims& result_shape)>;
void check_fast_convolution(Backend& backend, DType dtype, ConvolutionPath forward,
                            ConvolutionPath grad_x, ConvolutionPath grad_weight);

// A softmax is never exact, so these two allow for the rounding of its weights to 16 bits, and take
// their answers from the CPU's kernels. The heads are interleaved.
struct AttentionTrial {
  int64_t batch, heads, key_heads, steps, width;
};
inline constexpr AttentionTrial kAttentionTrial{2, 4, 2, 128, 64};
using AttentionPath = FunctionRef<Attended(const AttentionTerms&)>;
void check_fast_attention(Backend& backend, DType dtype, AttentionPath forward);
void check_fast_attention_gradient(
    Backend& backend, DType dtype, AttentionPath forward,
    FunctionRef<AttentionGradients(const family::AttendGrad&)> backward);

}  // namespace tn
