// Layer norm and RMS norm, for rows of whole vectors that fit a block's registers.
#include "array/families/row_norm.h"

#include <bit>

#include "array/compute.h"
#include "array/view.h"
#include "cuda/cuda_backend.h"
#include "cuda/device/plans.h"
#include "cuda/kernels/row_norm_params.h"

namespace tn::cuda {
namespace {

const KernelFile kRowNormFile("row_norm", kNarrowFloats, kRowNormChoices);

constexpr int64_t kLargestRowShare = kLeastRowShare * kRowNormChoices;

class RowNormLaunch {
 public:
  explicit RowNormLaunch(const NormedRows& rows)
      : x_(dense_and_aligned(rows.x, row_major_order(2))),
        gamma_(readable(rows.gamma)),
        out_(empty_like(x_)) {
    const int64_t length = x_.shape[1];
    const auto warps = static_cast<unsigned>(divide_up(length, kWarpThreads * kLargestRowShare));
    params.out = out_.data();
    params.x = x_.data();
    params.gamma = column_vector(gamma_);
    params.rows = x_.shape[0];
    params.length = static_cast<int>(length);
    params.team_bits = std::countr_zero(std::bit_ceil(warps) * kWarpThreads);
    params.centres = rows.centres ? 1 : 0;
    params.epsilon = static_cast<float>(rows.epsilon);
  }

  Tensor readable(const Tensor& vector) const {
    if (!vector.defined()) return vector;
    return dense_and_aligned(vector.dtype == x_.dtype ? vector : cast(vector, DType::kFloat32),
                             row_major_order(1));
  }

  static ColumnVector column_vector(const Tensor& vector) {
    if (!vector.defined()) return {nullptr, 1};
    return {vector.data(), vector.dtype == DType::kFloat32 ? 1 : 0};
  }

  Tensor run(Launcher& launcher, const char* kernel, int64_t teams) const {
    const int team = 1 << params.team_bits;
    const int choice =
        std::min((params.length - 1) / (kWarpThreads * kLeastRowShare), kRowNormChoices - 1);
    launcher.launch(kRowNormFile.program(x_.dtype, choice), kernel,
                    team == kWarpThreads ? Grid::over(teams * team) : Grid{teams, team}, params);
    return out_;
  }

  RowNormParams params{};

 private:
  Tensor x_;
  Tensor gamma_;
  Tensor out_;
};

Tensor run_row_norm(CudaBackend& device, const family::RowNorm& call) {
  RowNormLaunch launch(call.rows);
  const Tensor beta = launch.readable(call.beta);
  launch.params.beta = RowNormLaunch::column_vector(beta);
  return launch.run(device.launcher(), "row_norm_forward", launch.params.rows);
}

// Each band of rows has sums of its own for gamma and beta. The bands follow from the shape alone.
NormalizationGradients run_row_norm_grad(CudaBackend& device, const family::RowNormGrad& call) {
  constexpr int64_t kBandsToFillACard = 1024;
  constexpr int64_t kShortestBand = 4;
  constexpr int64_t kLongestBand = 64;
  RowNormLaunch launch(call.rows);
  RowNormParams& params = launch.params;
  params.band_rows =
      std::clamp<int64_t>(divide_up(params.rows, kBandsToFillACard), kShortestBand, kLongestBand);
  params.bands = divide_up(params.rows, params.band_rows);
  const Tensor grad = dense_and_aligned(call.grad, row_major_order(2));
  const int64_t length = params.length;
  const Tensor sums = empty({params.bands, 2 * length}, DType::kFloat32, device);
  params.grad = grad.data();
  params.sums = sums.data<float>();
  const Tensor of_x = launch.run(device.launcher(), "row_norm_backward", params.bands);
  const Tensor totals = view::remove_axis(reduce(Reduction::kSum, sums, 1), 0);
  return {of_x, view::narrow(totals, 0, 0, length), view::narrow(totals, 0, length, length)};
}

template <class Family>
bool has_rows_to_hold(CudaBackend& /*device*/, const Family& call) {
  const int64_t length = call.rows.x->shape[1];
  return call.dtype != DType::kFloat64 && length % lanes_of(call.dtype) == 0 &&
         length <= kBlockThreads * kLargestRowShare;
}

bool keeps_dtype_of_rows(CudaBackend& /*device*/, const family::RowNorm& call) {
  return call.rows.x->dtype == call.dtype;
}

bool keeps_dtype_of_row_grads(CudaBackend& /*device*/, const family::RowNormGrad& call) {
  return call.rows.x->dtype == call.dtype && call.grad->dtype == call.dtype;
}

const Registration<run_row_norm> kRowNormKernel({.accepts = has_rows_to_hold,
                                                 .needs_no_widening = keeps_dtype_of_rows});
const Registration<run_row_norm_grad> kRowNormGradKernel(
    {.accepts = has_rows_to_hold, .needs_no_widening = keeps_dtype_of_row_grads});

}  // namespace
}  // namespace tn::cuda
