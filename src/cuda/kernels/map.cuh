// A formula over arrays of the program's dtype, 16 bytes at a time where their strides allow it.
#include "cuda/kernels/formula.cuh"

namespace tn::cuda {

using Result = Either<Op::kRule.typing == math::Typing::kPredicate, math::Bool, Stored>;
using Places = Offsets<1 + kInputs>;

__forceinline__ Places all_at(Int offset) {
  Places places;
#pragma unroll
  for (int operand = 0; operand <= kInputs; ++operand) places.of[operand] = offset;
  return places;
}

// Places count from `start`.
template <int kLanes>
__forceinline__ void map_vector(const VectorMapParams& p, Int start, const Places& places) {
  Number values[kLanes][kInputs];
#pragma unroll
  for (int input = 0; input < kInputs; ++input) {
    const auto* data = static_cast<const Stored*>(p.inputs[input].data);
    Vector<Stored, kLanes> loaded{};
    if (data != nullptr) {
      const Int offset = places.of[1 + input];
      loaded = kLanes > 1 && p.is_dense == 0 && p.walk.strides[0][1 + input] == 0
                   ? repeated<kLanes>(data[offset])
                   : vector_at<kLanes>(data + start, offset);
    }
#pragma unroll
    for (int lane = 0; lane < kLanes; ++lane) {
      values[lane][input] =
          Number(data != nullptr ? converted<T>(loaded.at[lane]) : constant_of(p.inputs[input]));
    }
  }
  Vector<Result, kLanes> results;
#pragma unroll
  for (int lane = 0; lane < kLanes; ++lane) {
    results.at[lane] = converted<Result>(formulas::evaluate<Op, kPart>(values[lane]).value());
  }
  store_vector(static_cast<Result*>(p.out) + start, places.of[0], results);
}

extern "C" __global__ void __launch_bounds__(256) map_vectors(const VectorMapParams p) {
  for_each(0, p.vectors, [&](Int index) {
    map_vector<kVectorLanes>(p, 0,
                             p.is_dense != 0
                                 ? all_at(index * kVectorLanes)
                                 : locate<1 + kInputs>(p.walk, static_cast<unsigned>(index)));
  });
  for_each_short(p.singles, [&](unsigned index) {
    map_vector<1>(p, p.vectors * kVectorLanes, locate<1 + kInputs>(p.walk, index));
  });
}

}  // namespace tn::cuda
