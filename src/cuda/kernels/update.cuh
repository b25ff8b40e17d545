// The fused step of optimiser number kChoice, for a table of weights.
#include "cuda/kernels/chunks.cuh"
#include "cuda/kernels/real.cuh"
#include "cuda/kernels/update_params.h"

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

extern "C" __global__ void __launch_bounds__(256) update_weights(const UpdateTable table) {
  for_each_chunk<kUpdateChunk>(table, [&](int weight, Int first) {
    const UpdateParams& p = table.updates[weight];
    if (p.skip != nullptr && *p.skip) return;
    const Update update(p.settings);
    const Int end = least(first + kUpdateChunk, p.count);
    for_each_in_block(first / kVectorLanes, least(end / kVectorLanes, p.vectors),
                      [&](Int index) { update_vector<kVectorLanes>(p, update, index); });
    for_each_in_block(greatest(first, p.vectors * kVectorLanes), end,
                      [&](Int index) { update_vector<1>(p, update, index); });
  });
}

}  // namespace tn::cuda
