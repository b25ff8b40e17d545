// The fused step of optimiser number kChoice.
#include "cuda/kernels/real.cuh"

namespace tn::cuda {

namespace formulas {
using namespace math;
#include "math/updates-inl.h"
}  // namespace formulas

using Update = TypeAt<kChoice, formulas::Updates<Number>>::Type;

template <int kLanes>
__forceinline__ void update_vector(const UpdateParams& p, const Update& update, Int index) {
  using Values = Vector<T, kLanes>;
  Values weights = static_cast<Values*>(p.weight)[index];
  const Values grads = static_cast<const Values*>(p.grad)[index];
  Values states[math::kMaxUpdateStates];
#pragma unroll
  for (int s = 0; s < Update::kStates; ++s) states[s] = static_cast<Values*>(p.state[s])[index];
#pragma unroll
  for (int lane = 0; lane < kLanes; ++lane) {
    Number weight(weights.at[lane]);
    Number state[math::kMaxUpdateStates];
#pragma unroll
    for (int s = 0; s < Update::kStates; ++s) state[s] = Number(states[s].at[lane]);
    update(weight, Number(grads.at[lane]), state);
    weights.at[lane] = weight.value();
#pragma unroll
    for (int s = 0; s < Update::kStates; ++s) states[s].at[lane] = state[s].value();
  }
  static_cast<Values*>(p.weight)[index] = weights;
#pragma unroll
  for (int s = 0; s < Update::kStates; ++s) static_cast<Values*>(p.state[s])[index] = states[s];
}

extern "C" __global__ void __launch_bounds__(256) update_weights(const UpdateParams p) {
  if (p.skip != nullptr && *p.skip) return;
  const Update update(p.settings);
  for_each(0, p.vectors, [&](Int index) { update_vector<kVectorLanes>(p, update, index); });
  for_each(p.vectors * kVectorLanes, p.count,
           [&](Int index) { update_vector<1>(p, update, index); });
}

}  // namespace tn::cuda
