// Optimiser updates.
#include "array/families/update.h"
#include "cuda/cuda_backend.h"
#include "cuda/device/plans.h"

namespace tn::cuda {
namespace {

namespace formulas {
using namespace math;  // NOLINT(google-build-using-namespace): the formulas are written in it
#include "math/updates-inl.h"
}  // namespace formulas

template <class... Types>
constexpr int length_of(math::List<Types...> /*list*/) {
  return sizeof...(Types);
}

const KernelFile kUpdateFile("update", kFloatingTypes, length_of(formulas::Updates<float>()));

void run_update(CudaBackend& device, const family::Update& call) {
  const Tensor& weight = call.weight;
  if (weight.size() == 0) return;
  UpdateParams params{weight.size(),
                      0,
                      weight.data(),
                      call.grad->data(),
                      {},
                      call.settings,
                      call.skip.defined() ? call.skip->data<bool>() : nullptr};
  bool is_aligned = is_vector_aligned(weight) && is_vector_aligned(call.grad);
  for (int i = 0; i < call.state.size(); ++i) {
    params.state[i] = call.state[i]->data();
    is_aligned = is_aligned && is_vector_aligned(call.state[i]);
  }
  if (is_aligned) params.vectors = weight.bytes() / kVectorBytes;
  device.updates().add(kUpdateFile.program(weight.dtype, static_cast<int>(call.kind)), call,
                       params);
}

const Registration<run_update> kUpdateKernel;

}  // namespace
}  // namespace tn::cuda
