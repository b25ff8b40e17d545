// A formula over arrays of any size, strides and dtypes. It is apart from map.cuh, as it takes
// longer to compile and most ops of a network never need it.
#include "cuda/kernels/formula.cuh"

namespace tn::cuda {

extern "C" __global__ void __launch_bounds__(256) map_strided(const StridedMapParams p) {
  for_each(0, p.walk.count, [&](Int position) {
    const auto offsets = locate<1 + kInputs>(p.walk, position);
    Number values[kInputs];
#pragma unroll
    for (int input = 0; input < kInputs; ++input) {
      values[input] = Number(load(p.inputs[input], offsets.of[1 + input]));
    }
    store(p.out, offsets.of[0], formulas::evaluate<Op, kPart>(values).value());
  });
}

}  // namespace tn::cuda
