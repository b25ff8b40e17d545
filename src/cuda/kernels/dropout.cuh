// Dropout, which draws its mask as it goes. A thread takes a vector, or one element of the rest.
#include "cuda/kernels/drops.cuh"

namespace tn::cuda {

template <int kLanes>
__forceinline__ void drop_from(const DropoutParams& p, Int first) {
  Vector<Stored, kLanes> x = vector_at<kLanes>(p.x, first);
  bool kept[kLanes];
  draw_kept(p.drops, first, kept);
  const auto factor = static_cast<T>(p.drops.factor);
#pragma unroll
  for (int lane = 0; lane < kLanes; ++lane) {
    x.at[lane] = converted<Stored>(kept[lane] ? converted<T>(x.at[lane]) * factor : T(0));
  }
  store_vector(p.out, first, x);
}

extern "C" __global__ void __launch_bounds__(256) drop_elements(const DropoutParams p) {
  const Int vectors = p.count / kVectorLanes;
  for_each(0, vectors, [&](Int vector) { drop_from<kVectorLanes>(p, vector * kVectorLanes); });
  for_each(vectors * kVectorLanes, p.count, [&](Int element) { drop_from<1>(p, element); });
}

}  // namespace tn::cuda
