// Large sums of floats, read in vectors. kChoice counts the forms from kVectorsAlong.
#include "cuda/kernels/fold.cuh"

namespace tn::cuda {

struct VectorSum {
  const ReduceParams& p;
  __forceinline__ VectorSum(const ReduceParams& params, Int /*line*/, Int /*base*/) : p(params) {}

  using Items = Vector<Stored, kVectorLanes>;
  __forceinline__ static Items fetch_vector(const ReduceParams& p, Int offset) {
    return vector_at<kVectorLanes>(p.x.data, offset);
  }
  __forceinline__ static T item(const Items& items, int lane) {
    return converted<T>(items.at[lane]);
  }

  using State = Total<T>;
  static State identity() { return {}; }
  static State merge(State a, State b) { return State::merge(a, b); }
  void add(State& state, T value, Int /*place*/) const { state.add(value); }
  void finish(Int line, State state) const { static_cast<T*>(p.out)[line] = state.value(); }
};

extern "C" __global__ void __launch_bounds__(256) sum_lines(const ReduceParams p) {
  fold_in_form<VectorSum, kVectorsAlong + kChoice>(p);
}

extern "C" __global__ void __launch_bounds__(256) sum_pieces(const ReduceParams p) {
  merge_pieces<VectorSum>(p);
}

}  // namespace tn::cuda
