// The register tile of every matrix product, and the packing that feeds it.
//
// A tile is 6 rows by 2 vectors: 12 sums, 2 vectors of B and a broadcast of A fill 15 of AVX2's 16
// registers. Each step of the depth does 12 multiply-adds for 8 loads. B comes from a packed panel,
// and A from wherever a table of offsets says. With 32 registers a tile spans two panels, and does
// 24 multiply-adds for 10 loads.
//
// NEON multiplies by one lane of a vector at no cost. So where A has runs of four neighbouring k, a
// tile holds a run of each row in a register: 24 sums, 6 runs and a vector of B take 31 of 32, and
// four steps do 96 multiply-adds for 22 loads.
#include <cstring>

#include "cpu/simd/highway_setup.h"
#include "cpu/simd/kernels.h"

#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "cpu/simd/gemm_kernels.cpp"
#include <hwy/foreach_target.h>

#include "cpu/simd/widening-inl.h"

HWY_BEFORE_NAMESPACE();
namespace tn::cpu::HWY_NAMESPACE {
namespace {

constexpr bool kIsNeon = HWY_ARCH_ARM_A64 != 0 && HWY_TARGET < HWY_EMU128;

template <class T>
constexpr int64_t kVector = kLanes<Number<T>>;
template <class T>
constexpr int64_t kPanel = 2 * kVector<T>;
template <class T>
constexpr bool kSpansTwoPanels =
    kIsNeon ? std::is_floating_point_v<T> : std::is_same_v<T, float> && kTarget == Target::kAvx512;
template <class T>
constexpr bool kMultipliesByLane = kIsNeon && std::is_same_v<T, float>;

// to[j][i] = from[i][j], for 4 rows of 4.
template <class T, class Stored>
HWY_INLINE void transpose_square(T* to, int64_t to_stride, const Stored* const (&from)[4]) {
#if HWY_TARGET != HWY_SCALAR
  if constexpr (std::is_same_v<T, float>) {
    const hn::Full128<float> d;
    Lanes<hn::Full128<float>> rows[4];
    TN_UNROLL for (int i = 0; i < 4; ++i) rows[i] =
        load_widened<Lanes<hn::Full128<float>>>(from[i]);
    const auto low01 = hn::InterleaveLower(d, rows[0].raw, rows[1].raw);
    const auto high01 = hn::InterleaveUpper(d, rows[0].raw, rows[1].raw);
    const auto low23 = hn::InterleaveLower(d, rows[2].raw, rows[3].raw);
    const auto high23 = hn::InterleaveUpper(d, rows[2].raw, rows[3].raw);
    hn::StoreU(hn::ConcatLowerLower(d, low23, low01), d, to);
    hn::StoreU(hn::ConcatUpperUpper(d, low23, low01), d, to + to_stride);
    hn::StoreU(hn::ConcatLowerLower(d, high23, high01), d, to + 2 * to_stride);
    hn::StoreU(hn::ConcatUpperUpper(d, high23, high01), d, to + 3 * to_stride);
    return;
  }
#endif
  for (int64_t j = 0; j < 4; ++j) {
    for (int64_t i = 0; i < 4; ++i) to[j * to_stride + i] = math::number(from[i][j]);
  }
}

// to[j * to_stride + i] = row_at(i)[j]
template <class T, class RowAt>
HWY_INLINE void transpose_rows(T* to, int64_t to_stride, int64_t rows, int64_t columns,
                               RowAt&& row_at) {
  int64_t i = 0;
  for (; i + 4 <= rows; i += 4) {
    const decltype(row_at(i)) from[4] = {row_at(i), row_at(i + 1), row_at(i + 2), row_at(i + 3)};
    int64_t j = 0;
    for (; j + 4 <= columns; j += 4) {
      const decltype(row_at(i)) square[4] = {from[0] + j, from[1] + j, from[2] + j, from[3] + j};
      transpose_square(to + j * to_stride + i, to_stride, square);
    }
    for (; j < columns; ++j) {
      for (int64_t r = 0; r < 4; ++r) to[j * to_stride + i + r] = math::number(from[r][j]);
    }
  }
  for (; i < rows; ++i) {
    for (int64_t j = 0; j < columns; ++j) to[j * to_stride + i] = math::number(row_at(i)[j]);
  }
}

template <class T>
void transpose(T* to, int64_t to_stride, const T* from, int64_t from_stride, int64_t rows,
               int64_t columns) {
  transpose_rows(to, to_stride, rows, columns,
                 [=](int64_t i) HWY_ATTR { return from + i * from_stride; });
}

HWY_INLINE bool is_consecutive(const int64_t* offsets, int64_t count) {
  int64_t gaps = 0;
  for (int64_t i = 1; i < count; ++i) gaps |= offsets[i] - offsets[0] - i;
  return gaps == 0;
}

// Rows of B are read in order, a few at a time, and dealt out to the panels.
template <class T, class Stored>
void pack_rows(T* packed, const Stored* b, const int64_t* depth_offsets, int64_t depth,
               int64_t columns) {
  using V = Number<T>;
  constexpr int64_t kRowsAtOnce = 8;
  const int64_t whole = columns / kPanel<T> * kPanel<T>;
  for (int64_t first = 0; first < depth; first += kRowsAtOnce) {
    const int64_t end = std::min(depth, first + kRowsAtOnce);
    for (int64_t column = 0; column < whole; column += kPanel<T>) {
      for (int64_t k = first; k < end; ++k) {
        const Stored* from = b + depth_offsets[k] + column;
        prefetch(b + depth_offsets[std::min(k + 2 * kRowsAtOnce, depth - 1)] + column);
        T* to = packed + column * depth + k * kPanel<T>;
        store(load_widened<V>(from), to);
        store(load_widened<V>(from + kVector<T>), to + kVector<T>);
      }
    }
    for (int64_t k = first; k < end && whole < columns; ++k) {
      const Stored* from = b + depth_offsets[k] + whole;
      T* to = packed + whole * depth + k * kPanel<T>;
      for_lanes<T>(columns - whole, [=]<class Part>(As<Part> /*type*/, int64_t i)
                                        HWY_ATTR { store(load_widened<Part>(from + i), to + i); });
    }
  }
}

template <class T, class Stored>
void pack(T* packed, const void* source, const int64_t* depth_offsets, int64_t depth,
          const int64_t* column_offsets, int64_t columns) {
  const auto* const b = static_cast<const Stored*>(source);
  if (columns % kPanel<T> != 0)
    std::fill_n(packed + columns / kPanel<T> * kPanel<T> * depth, kPanel<T> * depth, T{0});
  if (is_consecutive(column_offsets, columns))
    return pack_rows(packed, b + column_offsets[0], depth_offsets, depth, columns);
  const bool has_contiguous_columns = is_consecutive(depth_offsets, depth);
  for (int64_t column = 0; column < columns; column += kPanel<T>, packed += kPanel<T> * depth) {
    const int64_t width = std::min(kPanel<T>, columns - column);
    const int64_t* offsets = column_offsets + column;
    if (has_contiguous_columns) {
      transpose_rows(packed, kPanel<T>, width, depth,
                     [=](int64_t j) HWY_ATTR { return b + depth_offsets[0] + offsets[j]; });
      continue;
    }
    for (int64_t k = 0; k < depth; ++k) {
      const Stored* row = b + depth_offsets[k];
      for (int64_t j = 0; j < width; ++j) packed[k * kPanel<T> + j] = math::number(row[offsets[j]]);
    }
  }
}

template <class T>
typename GemmKernels<T>::Pack pack_from([[maybe_unused]] DType stored) {
  if constexpr (std::is_same_v<T, float>) {
    if (stored == DType::kFloat16) return pack<T, math::Float16>;
    if (stored == DType::kBfloat16) return pack<T, math::Bfloat16>;
  }
  return pack<T, T>;
}

// The depth is unrolled by this many steps.
constexpr int64_t kRound = 4;

// Walks through the next block of B, a stride for each round of a tile, so that it arrives evenly
// while this one is multiplied. Where few rows leave little time, it walks each quarter of the
// block, as memory serves several streams faster. That costs a tile a twentieth of its speed.
struct Lookahead {
  const char* next;
  int64_t stride;
  int64_t quarter;  // 0 for one stream
};

HWY_INLINE void fetch_ahead(const char* next, int64_t quarter) {
  prefetch(next);
  if (HWY_LIKELY(quarter == 0)) return;
  TN_UNROLL for (int64_t i = 1; i < 4; ++i) prefetch(next + i * quarter);
}

template <class T>
Lookahead lookahead_for(const GemmBlock<T>& block) {
  constexpr int64_t kLongestLoneStride = 32;
  if (block.next_b.empty()) return {reinterpret_cast<const char*>(block.b), 0, 0};
  const int64_t rounds = divide_up(block.rows, kTileRows) *
                         divide_up(block.columns, (kSpansTwoPanels<T> ? 2 : 1) * kPanel<T>) *
                         divide_up(block.depth, kRound);
  const auto* const next = reinterpret_cast<const char*>(block.next_b.data());
  const auto bytes = static_cast<int64_t>(block.next_b.size_bytes());
  if (bytes / rounds <= kLongestLoneStride) return {next, bytes / rounds, 0};
  return {next, bytes / 4 / rounds, bytes / 4};
}

// The rows of A and of C under one tile. A short last tile repeats a row, and drops those results.
template <class T>
struct TileRows {
  const T* start[kTileRows];
  T* out[kTileRows];
  int64_t count;
  bool has_runs;  // whether the k of each round are neighbours
};

HWY_INLINE bool has_runs(const int64_t* depth_offsets, int64_t depth) {
  for (int64_t k = 0; k + kRound <= depth; k += kRound) {
    if (!is_consecutive(depth_offsets + k, kRound)) return false;
  }
  return true;
}

// Has a sum computed by this point. Otherwise Clang loads for several steps at once, and runs out
// of registers.
template <class V>
HWY_INLINE void settle([[maybe_unused]] V& sum) {
#if defined(__clang__) && HWY_TARGET == HWY_AVX3
  if constexpr (kLanes<V> > 1) asm volatile("" : "+v"(sum.raw.raw));
#elif defined(__clang__) && HWY_ARCH_ARM_A64 && HWY_TARGET < HWY_EMU128
  if constexpr (kLanes<V> > 1) asm volatile("" : "+w"(sum.raw.raw));
#endif
}

// Given the choice, GCC leaves a sum in a factor's register, and ends up spilling one.
template <class V>
HWY_INLINE V plus_product(V sum, V a, V b) {
#if defined(__GNUC__) && !defined(__clang__) && (HWY_TARGET == HWY_AVX2 || HWY_TARGET == HWY_AVX3)
  if constexpr (std::is_same_v<V, Number<float>>) {
    asm("vfmadd231ps %2, %1, %0" : "+v"(sum.raw.raw) : "v"(a.raw.raw), "v"(b.raw.raw));
    return sum;
  }
#endif
  return fma(a, b, sum);
}

// One step of the depth, with A from one lane of each row's run.
template <int kLane, int64_t kRows, int64_t kVectors, class V, class T>
HWY_INLINE void step_by_lane([[maybe_unused]] V (&sums)[kRows][kVectors],
                             [[maybe_unused]] const V (&runs)[kRows], [[maybe_unused]] const T* b,
                             [[maybe_unused]] int64_t second_panel) {
#if HWY_ARCH_ARM_A64
  TN_UNROLL for (int64_t v = 0; v < kVectors; ++v) {
    const V weights = load<V>(b + kLane * kPanel<T> + v / 2 * second_panel + v % 2 * kVector<T>);
    TN_UNROLL for (int64_t row = 0; row < kRows; ++row) sums[row][v] =
        fma(V(hn::Broadcast<kLane>(runs[row].raw)), weights, sums[row][v]);
    TN_UNROLL for (int64_t row = 0; row < kRows; ++row) settle(sums[row][v]);
  }
#endif
}

template <class V>
HWY_INLINE V rectified(V x) {
  return select(x <= V(0), V(0), x);
}

template <class T>
HWY_INLINE const T* residual_for(const GemmBlock<T>& block, const T* out) {
  return block.epilogue.residual + (out - block.c);
}

// `sums` has `stride` elements for each row of a tile that reaches past C's edge.
template <class T>
HWY_NOINLINE HWY_FLATTEN void store_partly(const T* sums, int64_t stride, const GemmBlock<T>& block,
                                           const TileRows<T>& rows, int64_t column) {
  const int64_t width = std::min(block.columns - column, stride);
  const bool rectifies = block.epilogue.rectifies;
  const T* const bias = block.bias != nullptr ? block.bias + column : nullptr;
  for (int64_t row = 0; row < rows.count; ++row) {
    T* const out = rows.out[row] + column;
    const T* const base = block.adds ? out : bias;
    const T* const residual =
        block.epilogue.residual != nullptr ? residual_for(block, out) : nullptr;
    for_lanes<T>(width, [=]<class Part>(As<Part> /*type*/, int64_t i) HWY_ATTR {
      Part sum = load<Part>(sums + row * stride + i);
      if (base != nullptr) sum = load<Part>(base + i) + sum;
      if (residual != nullptr) sum = sum + load<Part>(residual + i);
      store(rectifies ? rectified(sum) : sum, out + i);
    });
  }
}

template <int64_t kVectors, class V, class T>
HWY_INLINE void add_row(V (&sums)[kVectors], const T* row) {
  TN_UNROLL for (int64_t v = 0; v < kVectors; ++v) sums[v] =
      load<V>(row + v * kVector<T>) + sums[v];
}

template <int64_t kVectors, class V, class T>
HWY_INLINE void store_row(const V (&sums)[kVectors], T* row) {
  TN_UNROLL for (int64_t v = 0; v < kVectors; ++v) store(sums[v], row + v * kVector<T>);
}

template <int64_t kRows, int64_t kVectors, class V, class T>
HWY_INLINE void store_tile(V (&sums)[kRows][kVectors], const GemmBlock<T>& block,
                           const TileRows<T>& rows, int64_t column) {
  constexpr int64_t kWidth = kVectors * kVector<T>;
  if (block.columns - column < kWidth || rows.count < kRows) {
    T spilled[kRows * kWidth];
    TN_UNROLL for (int64_t row = 0; row < kRows; ++row)
        store_row(sums[row], spilled + row * kWidth);
    return store_partly(spilled, kWidth, block, rows, column);
  }
  const bool adds = block.adds;
  const T* const bias = block.bias;
  const bool has_epilogue = block.epilogue.residual != nullptr || block.epilogue.rectifies;
  // Each row is stored before the next is read, as they may overlap.
  TN_UNROLL for (int64_t row = 0; row < kRows; ++row) {
    T* const out = rows.out[row] + column;
    if (adds || bias != nullptr) add_row(sums[row], adds ? out : bias + column);
    if (has_epilogue) {
      if (block.epilogue.residual != nullptr) add_row(sums[row], residual_for(block, out));
      if (block.epilogue.rectifies) {
        TN_UNROLL for (int64_t v = 0; v < kVectors; ++v) sums[row][v] = rectified(sums[row][v]);
      }
    }
    store_row(sums[row], out);
  }
}

template <int64_t kRows, int64_t kVectors, class T>
HWY_NOINLINE HWY_FLATTEN void multiply_tile(const GemmBlock<T>& block, const TileRows<T>& rows,
                                            int64_t column, Lookahead& lookahead) {
  using V = Number<T>;
  V sums[kRows][kVectors];
  TN_UNROLL for (int64_t row = 0; row < kRows; ++row) {
    prefetch(rows.out[row] + column);
    TN_UNROLL for (V& sum : sums[row]) sum = V(0);
  }
  if (block.epilogue.residual != nullptr) {
    TN_UNROLL for (int64_t row = 0; row < kRows; ++row)
        prefetch(residual_for(block, rows.out[row]) + column);
  }
  const T* b = block.b + column * block.depth;
  const int64_t second_panel = kPanel<T> * block.depth;
  const T* start[kRows];
  TN_UNROLL for (int64_t row = 0; row < kRows; ++row) start[row] = rows.start[row];
  const auto step = [&](int64_t offset) HWY_ATTR {
    V weights[kVectors];
    TN_UNROLL for (int64_t v = 0; v < kVectors; ++v) weights[v] =
        load<V>(b + v / 2 * second_panel + v % 2 * kVector<T>);
    TN_UNROLL for (int64_t row = 0; row < kRows; ++row) {
      const V a(start[row][offset]);
      TN_UNROLL for (int64_t v = 0; v < kVectors; ++v) sums[row][v] =
          plus_product(sums[row][v], a, weights[v]);
      TN_UNROLL for (V& sum : sums[row]) settle(sum);
    }
    b += kPanel<T>;
  };
  const char* ahead = lookahead.next;
  const int64_t stride = lookahead.stride;
  const int64_t quarter = lookahead.quarter;
  const int64_t* offset = block.a_depth;
  const int64_t* const end = offset + (block.depth & -kRound);
  if constexpr (kMultipliesByLane<T>) {
    for (const bool has_runs = rows.has_runs; has_runs && offset != end;
         offset += kRound, ahead += stride) {
      V runs[kRows];
      TN_UNROLL for (int64_t row = 0; row < kRows; ++row) runs[row] = load<V>(start[row] + *offset);
      fetch_ahead(ahead, quarter);
      step_by_lane<0>(sums, runs, b, second_panel);
      step_by_lane<1>(sums, runs, b, second_panel);
      step_by_lane<2>(sums, runs, b, second_panel);
      step_by_lane<3>(sums, runs, b, second_panel);
      b += kRound * kPanel<T>;
    }
  }
  for (; offset != end; offset += kRound, ahead += stride) {
    fetch_ahead(ahead, quarter);
    TN_UNROLL for (int64_t k = 0; k < kRound; ++k) step(offset[k]);
  }
  lookahead.next = ahead;
#pragma GCC unroll 1
  for (; offset != block.a_depth + block.depth; ++offset) step(*offset);
  store_tile(sums, block, rows, column);
}

// While one tile works through the panels, the next tile's rows are prefetched, a part per panel.
template <int64_t kRows, class T>
HWY_INLINE void multiply_rows(const GemmBlock<T>& block, const TileRows<T>& rows,
                              std::span<const int64_t> next_rows, Lookahead& lookahead) {
  constexpr int64_t kLine = 64 / sizeof(T);
  constexpr int64_t kWidth = kSpansTwoPanels<T> ? 2 * kPanel<T> : kPanel<T>;
  const int64_t share =
      block.columns >= kTileRows * kWidth ? 1 : (block.columns >= 3 * kWidth ? 2 : kTileRows);
  size_t fetched = 0;
  for (int64_t column = 0; column < block.columns; column += kPanel<T>) {
    for (const size_t end = std::min<size_t>(next_rows.size(), fetched + share); fetched < end;
         ++fetched) {
      for (int64_t k = 0; k < block.depth; k += kLine)
        prefetch(block.a + next_rows[fetched] + block.a_depth[k]);
    }
    if constexpr (kSpansTwoPanels<T>) {
      if (column + 3 * kVector<T> < block.columns) {
        multiply_tile<kRows, 4>(block, rows, column, lookahead);
        column += kPanel<T>;
        continue;
      }
    }
    if (column + kVector<T> < block.columns) {
      multiply_tile<kRows, 2>(block, rows, column, lookahead);
    } else {
      multiply_tile<kRows, 1>(block, rows, column, lookahead);
    }
  }
}

template <class T>
void multiply_in_place(const GemmBlock<T>& block) {
  // The shortest tile with enough sums to hide a multiply-add's latency.
  constexpr int64_t kShortRows = 4;
  // Shorter rows span only a few cache lines, which the processor prefetches by itself.
  constexpr int64_t kLeastDepthToPrefetch = 129;
  const bool prefetches =
      block.depth >= kLeastDepthToPrefetch && block.a_depth[1] == block.a_depth[0] + 1;
  Lookahead lookahead = lookahead_for(block);
  const bool in_runs = kMultipliesByLane<T> && has_runs(block.a_depth, block.depth);
  for (int64_t first = 0; first < block.rows;) {
    // Two short tiles cost less than a whole one and a nearly empty one.
    const int64_t left = block.rows - first;
    const int64_t count =
        left > kTileRows && left <= 2 * kShortRows ? kShortRows : std::min(kTileRows, left);
    TileRows<T> rows{{}, {}, count, in_runs};
    for (int64_t row = 0; row < kTileRows; ++row) {
      const int64_t own = first + std::min(row, count - 1);
      rows.start[row] = block.a + block.a_rows[own];
      rows.out[row] = block.c + block.c_rows[own];
    }
    first += count;
    const std::span<const int64_t> next(block.a_rows + first,
                                        prefetches ? std::min(kTileRows, left - count) : 0);
    if (count > kShortRows) {
      multiply_rows<kTileRows>(block, rows, next, lookahead);
    } else {
      multiply_rows<kShortRows>(block, rows, next, lookahead);
    }
  }
}

// Where successive k lie far apart, a tile's lines would evict each other between panels, and each
// would be fetched for several tiles. So a band of rows is first gathered as (tile, k, row).
template <class T>
void multiply_gathered(const GemmBlock<T>& block) {
  constexpr int64_t kBand = 192 / sizeof(T);
  constexpr int64_t kAhead = 12;
  const int64_t tile_size = block.depth * kTileRows;
  T gathered[kBand * kMostBlockDepth];
  int64_t rows[kBand];
  int64_t depth[kMostBlockDepth];
  for (int64_t row = 0; row < kBand; ++row)
    rows[row] = row / kTileRows * tile_size + row % kTileRows;
  for (int64_t k = 0; k < block.depth; ++k) depth[k] = k * kTileRows;

  GemmBlock<T> band = block;
  band.next_b = {};
  band.a = gathered;
  band.a_rows = rows;
  band.a_depth = depth;
  for (int64_t first = 0; first < block.rows; first += kBand) {
    band.rows = std::min(kBand, block.rows - first);
    band.c_rows = block.c_rows + first;
    const int64_t* const offsets = block.a_rows + first;
    const int64_t in_whole_tiles =
        is_consecutive(offsets, band.rows) ? band.rows / kTileRows * kTileRows : 0;
    for (int64_t k = 0; k < block.depth; ++k) {
      const T* const ahead = block.a + block.a_depth[std::min(k + kAhead, block.depth - 1)];
      for (int64_t quarter = 0; quarter <= 3; ++quarter)
        prefetch(ahead + offsets[(band.rows - 1) * quarter / 3]);
      const T* const from = block.a + block.a_depth[k];
      T* const to = gathered + k * kTileRows;
      int64_t row = 0;
      for (; row < in_whole_tiles; row += kTileRows)
        std::memcpy(to + rows[row], from + offsets[row], kTileRows * sizeof(T));
      for (; row < band.rows; ++row) to[rows[row]] = from[offsets[row]];
    }
    multiply_in_place(band);
  }
}

template <class T>
void multiply(const GemmBlock<T>& block) {
  constexpr int64_t kMostPanelsInPlace = 2;
  if (block.is_a_scattered && block.columns > kMostPanelsInPlace * kPanel<T>)
    return multiply_gathered(block);
  multiply_in_place(block);
}

template <class T>
constexpr GemmKernels<T> kGemm{kTarget, kPanel<T>, pack_from<T>, multiply<T>, transpose<T>};

}  // namespace
}  // namespace tn::cpu::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#if HWY_ONCE
namespace tn::cpu {

template <class T>
const GemmKernels<T>& gemm_kernels() {
  TN_RETURN_ACTIVE(T, kGemm<T>)
}

template const GemmKernels<float>& gemm_kernels();
template const GemmKernels<double>& gemm_kernels();
template const GemmKernels<int64_t>& gemm_kernels();

}  // namespace tn::cpu
#endif
