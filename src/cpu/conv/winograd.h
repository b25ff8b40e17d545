// Convolution by Winograd's F(4x4, 3x3) and F(2x2, 5x5), which need 25% and 36% of the
// multiplications.
//
// Tiles of the image and the filters are transformed to 36 points each; at every point a matrix
// product sums over channels, or for the weight's gradient over tiles; and the sums are transformed
// back. A transform mixes the pixels of a tile, so a NaN or an infinity would spread to results
// that it has no part in. These functions then give an undefined tensor, for the direct method to
// take over.
#pragma once

#include "array/families/epilogue.h"
#include "array/families/window.h"

namespace tn::cpu {

// False if TENON_WINOGRAD is 0.
bool is_winograd_enabled();

// Whether the method applies to the three passes of this convolution, and pays.
bool suits_winograd(DType dtype, const Dims& x_shape, const Dims& weight_shape,
                    const Window& window, const Dims& y_shape);

Tensor winograd_convolve(const Tensor& x, const Tensor& weight, const Epilogue& epilogue,
                         const Dims& y_shape);
Tensor winograd_grad_x(const Tensor& grad, const Tensor& weight, const Dims& x_shape);
Tensor winograd_grad_weight(const Tensor& grad, const Tensor& x, const Dims& weight_shape);

}  // namespace tn::cpu
