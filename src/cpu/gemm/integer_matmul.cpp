// The product of 8-bit matrices. a's zero point is taken off as it is widened. b's is taken off the
// result instead, so that packed b depends on b alone and can be kept.
#include "array/families/integer_matmul.h"

#include "array/compute.h"
#include "array/derived.h"
#include "array/view.h"
#include "cpu/gemm/blocking.h"
#include "cpu/scratch.h"
#include "cpu/simd/integer_kernels.h"

namespace tn::cpu {
namespace {

// Up to this depth no sum leaves int32.
constexpr int64_t kMostDepth = INT32_MAX / (255 * 255);
constexpr int64_t kBandBytes = 192 << 10;
constexpr int64_t kBandUnit = 6;
constexpr int64_t kTaskWork = 1 << 20;

template <class Action>
void with_bytes(const Tensor& x, Action&& action) {
  x.dtype == DType::kInt8 ? action(x.data<int8_t>()) : action(x.data<uint8_t>());
}

// Padded with zeros to `size`.
Tensor zero_points(const Tensor& given, int64_t size) {
  Tensor zeros = full({size}, 0, DType::kInt32, backend());
  if (given.defined()) backend().copy(view::narrow(zeros, 0, 0, given.size()), given);
  return zeros;
}

void centre_rows(int16_t* centred, int32_t* row_sums, const Tensor& a, const Tensor& zeros) {
  const int64_t depth = a.shape[1];
  with_bytes(a, [&](const auto* bytes) {
    parallel_ranges(a.shape[0], items_per_task(depth), [&](int64_t begin, int64_t end) {
      for (int64_t row = begin; row < end; ++row) {
        const auto* const from = bytes + row * depth;
        int16_t* const to = centred + row * round_up(depth, 2);
        const int32_t zero = zeros.data<int32_t>()[row];
        int32_t sum = 0;
        for (int64_t k = 0, count = depth; k < count; ++k) {
          const auto value = static_cast<int16_t>(from[k] - zero);
          to[k] = value;
          sum += value;
        }
        if (depth % 2 != 0) to[depth] = 0;
        row_sums[row] = sum;
      }
    });
  });
}

// As (panel, word, lane, step).
void pack_columns(int16_t* packed, const Tensor& b, int64_t panel) {
  const int64_t panel_size = round_up(b.shape[0], 2) * panel;
  with_bytes(b, [&](const auto* bytes) {
    parallel_for(divide_up(b.shape[1], panel), [&](int64_t index) {
      const Range columns(index * panel, panel, b.shape[1]);
      int16_t* const own = packed + index * panel_size;
      std::fill_n(own, panel_size, 0);
      for (int64_t k = 0; k < b.shape[0]; ++k) {
        const auto* const from = bytes + k * b.strides[0] + columns.begin * b.strides[1];
        int16_t* const to = own + k / 2 * 2 * panel + k % 2;
        for (int64_t j = 0; j < columns.size(); ++j) to[2 * j] = int16_t{from[j * b.strides[1]]};
      }
    });
  });
}

Storage packed_columns(const Tensor& b, const IntegerKernels& kernels) {
  const int64_t bytes = 2 * round_up(b.shape[0], 2) * round_up(b.shape[1], kernels.panel_width);
  const auto fill = [&](std::byte* to) {
    pack_columns(reinterpret_cast<int16_t*>(to), b, kernels.panel_width);
  };
  Storage packed = derived_from(b.storage, derived_key(&kernels, b), bytes, fill);
  if (packed.defined()) return packed;
  packed = Storage(backend(), bytes);
  fill(packed.data());
  return packed;
}

Tensor run_integer_matmul(CpuBackend& device, const family::IntegerMatmul& call) {
  const IntegerKernels& kernels = integer_kernels();
  const int64_t rows = call.a->shape[0];
  const int64_t depth = round_up(call.a->shape[1], 2);
  const int64_t columns = call.b->shape[1];
  const int64_t panel = kernels.panel_width;
  Tensor c = empty({rows, columns}, DType::kInt32, device);
  const Scratch<int16_t> a({rows, depth});
  const Scratch<int32_t> row_sums({rows});
  centre_rows(a.data(), row_sums.data(), row_major(call.a), zero_points(call.a_zero, rows));
  const Storage b = packed_columns(call.b, kernels);
  const Tensor b_zero = zero_points(call.b_zero, round_up(columns, panel));

  // A band of a stays in the L2 cache while the panels of b go past it.
  const int64_t band = even_part(rows, kBandBytes / (2 * depth), kBandUnit);
  const int64_t panels = divide_up(columns, panel);
  parallel_ranges(
      divide_up(rows, band) * panels, divide_up(kTaskWork, band * depth * panel),
      [&](int64_t begin, int64_t end) {
        for (int64_t block = begin; block < end; ++block) {
          const Range own_rows(block / panels * band, band, rows);
          const Range own_columns(block % panels * panel, panel, columns);
          kernels.multiply(
              {.rows = own_rows.size(),
               .columns = own_columns.size(),
               .words = depth / 2,
               .a = a.data() + own_rows.begin * depth,
               .b = reinterpret_cast<const int16_t*>(b.data()) + own_columns.begin * depth,
               .row_sums = row_sums.data() + own_rows.begin,
               .b_zero = b_zero.data<int32_t>() + own_columns.begin,
               .c = c.data<int32_t>() + own_rows.begin * columns + own_columns.begin,
               .c_stride = columns});
        }
      });
  return c;
}

bool suits_vectors(CpuBackend& /*device*/, const family::IntegerMatmul& call) {
  return call.a->shape[1] <= kMostDepth && integer_kernels().multiply != nullptr;
}

const Registration<run_integer_matmul> kIntegerMatmulKernel({.accepts = suits_vectors});

}  // namespace
}  // namespace tn::cpu
