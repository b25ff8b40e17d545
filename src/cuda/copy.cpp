// Moving data to, from and within a card.
#include <cmath>

#include "array/families/copy.h"
#include "cuda/cuda_backend.h"
#include "cuda/device/plans.h"

namespace tn::cuda {
namespace {

constexpr auto kEveryDType = [] {
  std::array<DType, kDTypes.size()> dtypes{};
  for (size_t i = 0; i < dtypes.size(); ++i) dtypes[i] = static_cast<DType>(i);
  return dtypes;
}();
const KernelFile kCopyFile("copy", kEveryDType);

// With a shorter side, most threads of a tile would idle.
constexpr int64_t kLeastTransposedSide = kTransposeTile / 2;

// An axis, long enough for tiles, along which the tensor's elements are adjacent; or else -1.
int adjacent_axis(const Tensor& tensor) {
  for (int axis = 0; axis < tensor.rank(); ++axis) {
    if (tensor.strides[axis] == 1 && tensor.shape[axis] >= kLeastTransposedSide) return axis;
  }
  return -1;
}

bool copy_in_tiles(Launcher& launcher, const Tensor& to, const Tensor& from) {
  if (to.shape != from.shape) return false;
  const int columns = adjacent_axis(to);
  const int rows = adjacent_axis(from);
  if (columns < 0 || rows < 0 || columns == rows) return false;
  TransposeParams params{destination_of(to), from.data(),      to.shape[rows],
                         to.shape[columns],  to.strides[rows], from.strides[columns]};
  const uint32_t matrix = 1U << rows | 1U << columns;
  const Tensor to_corners = held_at_start(to, matrix);
  const Tensor from_corners = held_at_start(from, matrix);
  plan_walk(params.matrices, Loop{&to_corners, &from_corners});
  const int64_t tiles = divide_up(params.rows, kTransposeTile) *
                        divide_up(params.columns, kTransposeTile) * params.matrices.count;
  launcher.launch(kCopyFile.program(from.dtype), "copy_transposed", {tiles}, params);
  return true;
}

bool is_compute_type(DType dtype) { return !is_complex(dtype) && dtype == compute_type(dtype); }

void copy_by_element(Launcher& launcher, const Tensor& to, const Source& from, DType dtype,
                     const Loop& loop) {
  if (is_compute_type(dtype) && to.size() < kLeastForOwnProgram) {
    BasicMapParams params{destination_of(to), kBasicCopy, 0, {from}};
    plan_walk(params.walk, loop, 0, 2);
    return launcher.launch(kBasicFile.program(dtype), "map_basic", Grid::over(to.size()), params);
  }
  CopyParams params{destination_of(to), from};
  plan_walk(params.walk, loop);
  launcher.launch(kCopyFile.program(dtype), "copy_strided", Grid::over(to.size()), params);
}

bool copy_in_32_bits(Launcher& launcher, const Tensor& to, const Tensor& from, const Loop& loop) {
  if (to.dtype != from.dtype || to.size() < kLeastForOwnProgram || !is_short(loop, 0, 2)) {
    return false;
  }
  const bool has_vectors = is_vector_aligned(to) && moves_in_vectors(loop, 0, lanes_of(to.dtype)) &&
                           can_be_read_in_vectors(loop, 1, from);
  const int lanes = has_vectors ? lanes_of(to.dtype) : 1;
  ShortCopyParams params{to.data(), from.data(), static_cast<unsigned>(to.size() / lanes)};
  plan_walk(params.walk, loop, lanes, 0, 2);
  launcher.launch(kCopyFile.program(to.dtype), has_vectors ? "copy_vectors" : "copy_elements",
                  Grid::over(params.count), params);
  return true;
}

void run_upload(CudaBackend& device, const family::Upload& call) {
  device.transfers().upload(call.to->data(), call.host, call.to->bytes());
}

// This waits for the other card as a read does, so that a failure there is reported, not copied.
void run_receive(CudaBackend& device, const family::Receive& call) {
  const Tensor& to = call.to;
  auto& sender = static_cast<CudaBackend&>(call.from->backend());
  sender.synchronize();
  if (to.size() == 0) return;
  const Context::Current current(device.context());
  device.context().check(
      device.context().driver().cuMemcpyPeerAsync(
          address_of(to.data()), device.context().handle(), address_of(call.from->data()),
          sender.context().handle(), to.bytes(), device.context().stream()),
      "cuMemcpyPeerAsync");
  // The sender may reuse the block as soon as this returns.
  device.context().wait();
}

void run_copy(CudaBackend& device, const family::Copy& call) {
  const Tensor& to = call.to;
  const Tensor& from = call.from;
  if (to.size() == 0) return;
  const Loop loop{&to, &from};
  if (to.dtype == from.dtype && loop.advances_by(0, 1) && loop.advances_by(1, 1)) {
    const Context::Current current(device.context());
    return device.context().check(
        device.context().driver().cuMemcpyDtoDAsync_v2(
            address_of(to.data()), address_of(from.data()), to.bytes(), device.context().stream()),
        "cuMemcpyDtoDAsync");
  }
  if (copy_in_tiles(device.launcher(), to, from)) return;
  if (copy_in_32_bits(device.launcher(), to, from, loop)) return;
  copy_by_element(device.launcher(), to, source_of(from), from.dtype, loop);
}

void run_fill(CudaBackend& device, const family::Fill& call) {
  const Tensor& to = call.to;
  if (to.size() == 0) return;
  const Loop loop{&to, nullptr};
  if (call.value.real() == 0 && !std::signbit(call.value.real()) && loop.advances_by(0, 1)) {
    const Context::Current current(device.context());
    return device.context().check(
        device.context().driver().cuMemsetD8Async(address_of(to.data()), 0, to.bytes(),
                                                  device.context().stream()),
        "cuMemsetD8Async");
  }
  // The constant is rounded just once: here for a compute type, and else by the kernel.
  const DType carrier = is_compute_type(to.dtype) ? to.dtype : compute_type(call.value.dtype());
  copy_by_element(device.launcher(), to, source_of(call.value, carrier), carrier, loop);
}

const Registration<run_upload> kUploadKernel;
const Registration<run_receive> kReceiveKernel;
const Registration<run_copy> kCopyKernel;
const Registration<run_fill> kFillKernel;

}  // namespace

void CudaBackend::download(void* host, const Tensor& from) {
  transfers_.download(host, from.data(), from.bytes());
}

}  // namespace tn::cuda
