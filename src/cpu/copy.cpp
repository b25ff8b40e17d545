// Copies, conversions and fills.
#include <cstring>

#include "array/families/copy.h"
#include "array/loop.h"
#include "cpu/convert.h"
#include "cpu/cpu_backend.h"
#include "cpu/runs.h"
#include "cpu/simd/kernels.h"
#include "cpu/thread_pool.h"

namespace tn::cpu {
namespace {

void copy_bytes(void* to, const void* from, int64_t bytes) {
  parallel_ranges(bytes, 8 * kTaskElements, [&](int64_t begin, int64_t end) {
    std::memcpy(static_cast<char*>(to) + begin, static_cast<const char*>(from) + begin,
                end - begin);
  });
}

// The axis along which `from` is contiguous, if that is not the loop's innermost; otherwise 0.
int crossing_axis(const Loop& loop) {
  constexpr int64_t kLeastSide = 4;
  if (loop.stride(0, 0) != 1 || loop.stride(1, 0) <= 1 || loop.size(0) < kLeastSide) return 0;
  for (int axis = 1; axis < loop.rank(); ++axis) {
    if (loop.stride(1, axis) == 1 && loop.size(axis) >= kLeastSide) return axis;
  }
  return 0;
}

// A transposition goes in square tiles, so that both sides use whole cache lines.
void transpose(const Tensor& to, const Tensor& from, const Loop& loop, int axis) {
  const bool has_kernel = to.dtype == DType::kFloat32 && from.dtype == to.dtype;
  // Without the kernel, a tile's lines must all stay in the L1 cache, even if they share a set.
  const int64_t side = has_kernel ? 64 : std::max(16, 64 / size_of(from.dtype));
  const int64_t tiles_along = divide_up(loop.size(0), side);
  const int64_t tiles = tiles_along * divide_up(loop.size(axis), side);
  const int64_t planes = loop.count() / loop.size(0) / loop.size(axis);
  const int64_t tile_size = std::min(side, loop.size(0)) * std::min(side, loop.size(axis));
  const auto kernel = gemm_kernels<float>().transpose;
  const Converter convert = converter(to.dtype, from.dtype);

  parallel_ranges(planes * tiles, items_per_task(tile_size), [&](int64_t begin, int64_t end) {
    for (int64_t tile = begin; tile < end; ++tile) {
      const int64_t along = tile % tiles % tiles_along * side;
      const int64_t across = tile % tiles / tiles_along * side;
      int64_t target = along + across * loop.stride(0, axis);
      int64_t source = along * loop.stride(1, 0) + across;
      int64_t plane = tile / tiles;
      for (int other = 1; other < loop.rank(); ++other) {
        if (other == axis) continue;
        target += plane % loop.size(other) * loop.stride(0, other);
        source += plane % loop.size(other) * loop.stride(1, other);
        plane /= loop.size(other);
      }
      const int64_t length = std::min(side, loop.size(0) - along);
      const int64_t rows = std::min(side, loop.size(axis) - across);
      if (has_kernel) {
        kernel(to.data<float>() + target, loop.stride(0, axis), from.data<float>() + source,
               loop.stride(1, 0), length, rows);
        continue;
      }
      for (int64_t row = 0; row < rows; ++row) {
        convert(to.data() + (target + row * loop.stride(0, axis)) * size_of(to.dtype), 1,
                from.data() + (source + row) * size_of(from.dtype), loop.stride(1, 0), length);
      }
    }
  });
}

// Rows that are too short to go one by one through a Loop and a converter, such as a pixel's
// channels.
bool has_short_rows(const Tensor& to, const Tensor& from, const Loop& loop) {
  constexpr int64_t kLeastBytes = 32;
  constexpr int64_t kMostBytes = 1024;
  const int64_t bytes = loop.size(0) * size_of(to.dtype);
  return to.dtype == from.dtype && loop.rank() > 1 && loop.stride(0, 0) == 1 &&
         loop.stride(1, 0) == 1 && bytes >= kLeastBytes && bytes <= kMostBytes && loop.size(1) >= 8;
}

void copy_short_rows(const Tensor& to, const Tensor& from, const Loop& loop) {
  const int64_t size = size_of(to.dtype);
  const int64_t width = loop.size(0);
  parallel_ranges(loop.count() / width, items_per_task(width), [&](int64_t row, int64_t end) {
    const int64_t bytes = width * size;
    const int64_t to_step = loop.stride(0, 1) * size;
    const int64_t from_step = loop.stride(1, 1) * size;
    for (int64_t count = 0; row < end; row += count) {
      count = std::min(end - row, loop.size(1) - row % loop.size(1));
      loop.for_each_row(row * width, row * width + 1, [&](const Loop::Offsets& first, int64_t) {
        std::byte* const target = to.data() + first[0] * size;
        const std::byte* const source = from.data() + first[1] * size;
        for (int64_t i = 0; i < count; ++i)
          std::memcpy(target + i * to_step, source + i * from_step, bytes);
      });
    }
  });
}

void run_upload(CpuBackend& /*device*/, const family::Upload& call) {
  copy_bytes(call.to->data(), call.host, call.to->bytes());
}

void run_copy(CpuBackend& /*device*/, const family::Copy& call) {
  const Tensor& to = call.to;
  const Tensor& from = call.from;
  const Loop loop{&to, &from};
  if (loop.count() == 0) return;
  if (const int axis = crossing_axis(loop)) return transpose(to, from, loop, axis);
  if (has_short_rows(to, from, loop)) return copy_short_rows(to, from, loop);
  const Converter convert = converter(to.dtype, from.dtype);
  std::byte* const target = to.data();
  const std::byte* const source = from.data();
  const int64_t to_size = size_of(to.dtype);
  const int64_t from_size = size_of(from.dtype);
  parallel_ranges(loop.count(), kTaskElements, [&](int64_t begin, int64_t end) {
    for_each_run(loop, 2, begin, end, [&](const Run& run) {
      convert(target + run.offsets[0] * to_size, loop.stride(0, run.axis),
              source + run.offsets[1] * from_size, loop.stride(1, run.axis), run.count);
    });
  });
}

void run_fill(CpuBackend& /*device*/, const family::Fill& call) {
  const Tensor& to = call.to;
  const Loop loop{&to};
  parallel_ranges(loop.count(), 2 * kTaskElements, [&](int64_t begin, int64_t end) {
    loop.for_each_row(begin, end, [&](const Loop::Offsets& offsets, int64_t length) {
      fill_row(to.data() + offsets[0] * size_of(to.dtype), to.dtype, loop.stride(0, 0), call.value,
               length);
    });
  });
}

const Registration<run_upload> kUploadKernel;
const Registration<run_copy> kCopyKernel;
const Registration<run_fill> kFillKernel;

}  // namespace

void CpuBackend::download(void* host, const Tensor& from) {
  copy_bytes(host, from.data(), from.bytes());
}

}  // namespace tn::cpu
