// Convolution along one axis by Winograd's F(4, r), which needs 40 to 50% of the multiplications
// for the usual windows. As winograd.h explains, a result that is not finite is left undefined.
#pragma once

#include "array/families/convolve.h"

namespace tn::cpu {

bool suits_winograd_line(const family::Convolve& call);
Tensor winograd_convolve_line(const family::Convolve& call);

}  // namespace tn::cpu
