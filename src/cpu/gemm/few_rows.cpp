// B is cut, by its shape alone, into blocks that are long in the direction in which it is stored.
// Each piece of the depth has a result of its own, and these are then added in order.
#include "cpu/gemm/few_rows.h"

#include "array/compute.h"
#include "cpu/gemm/blocking.h"
#include "cpu/gemm/gemm.h"
#include "cpu/gemm/row_finisher.h"
#include "cpu/scratch.h"
#include "cpu/simd/few_rows_kernels.h"

namespace tn::cpu {
namespace {

constexpr int64_t kLongSide = 4096;
constexpr int64_t kBlockElements = 1 << 16;
// Fewer rows of B in a block would make the partial results a large share of the traffic.
constexpr int64_t kLeastBlockDepth = 48;
constexpr int64_t kMostRowsSummed = 256;

bool has_contiguous_columns(const Tensor& b) { return b.strides[b.rank() - 2] == 1; }

template <class T>
void multiply(const Tensor& c, const Tensor& a, const Tensor& b, const Epilogue& epilogue) {
  const int rank = c.rank();
  const int64_t rows = c.shape[rank - 2];
  const int64_t columns = c.shape.back();
  const int64_t depth = a.shape.back();
  const Index batch(b, 0, rank - 2);
  const bool by_column = has_contiguous_columns(b);
  const FewRowsKernels<T>& kernels = few_rows_kernels<T>(b.dtype);
  const auto kernel = by_column ? kernels.with_contiguous_columns : kernels.with_contiguous_rows;

  const int64_t length = even_part(by_column ? depth : columns, kLongSide, kMapStep);
  const int64_t fitting = kBlockElements / length;
  const int64_t piece_depth =
      by_column ? length
                : even_part(depth, std::clamp(fitting, kLeastBlockDepth, kMostRowsSummed), 4);
  const int64_t block_columns = by_column ? even_part(columns, fitting, 4) : length;
  const int64_t pieces = divide_up(depth, piece_depth);
  const int64_t across = divide_up(columns, block_columns);

  const Tensor bias = epilogue.bias.defined() ? row_major(epilogue.bias) : Tensor();
  const bool is_direct = pieces == 1 && !bias.defined();
  const Scratch<T> partial({is_direct ? 0 : pieces, c.size()});
  T* const sums = is_direct ? c.data<T>() : partial.data();
  parallel_ranges(
      batch.size() * pieces * across, items_per_task(piece_depth * block_columns / 2),
      [&](int64_t begin, int64_t end) {
        for (int64_t block = begin; block < end; ++block) {
          const int64_t matrix = block / across / pieces;
          const int64_t piece = block / across % pieces;
          const Range own_depth(piece * piece_depth, piece_depth, depth);
          const Range own_columns(block % across * block_columns, block_columns, columns);
          const int64_t offset = batch.offset(matrix) + own_depth.begin * b.strides[rank - 2] +
                                 own_columns.begin * b.strides.back();
          kernel({.rows = rows,
                  .columns = own_columns.size(),
                  .depth = own_depth.size(),
                  .a = a.data<T>() + matrix * rows * depth + own_depth.begin,
                  .a_stride = depth,
                  .b = b.data() + offset * size_of(b.dtype),
                  .b_stride = b.strides[by_column ? rank - 1 : rank - 2],
                  .c = sums + piece * c.size() + matrix * rows * columns + own_columns.begin,
                  .c_stride = columns});
        }
      });

  const RowFinisher<T> finisher(c, epilogue);
  if (is_direct && !finisher.has_work()) return;
  const auto add_pieces = fold_kernels<T>(Reduction::kSum).across;
  const int64_t width = std::min(columns, kLongSide);
  const int64_t spans = divide_up(columns, width);
  parallel_ranges(batch.size() * rows * spans, items_per_task(pieces * width),
                  [&](int64_t begin, int64_t end) {
                    for (int64_t span = begin; span < end; ++span) {
                      const Range own(span % spans * width, width, columns);
                      const int64_t at = span / spans * columns + own.begin;
                      T* const out = c.data<T>() + at;
                      if (bias.defined()) std::copy_n(bias.data<T>() + own.begin, own.size(), out);
                      if (!is_direct)
                        add_pieces(out, sums + at, c.size(), pieces, own.size(), !bias.defined());
                      finisher.finish(out, 1, own.begin, own.size());
                    }
                  });
}

}  // namespace

bool suits_few_rows(const Tensor& a, const Tensor& b) {
  // Shorter streams are mostly their ends, which go one element at a time.
  constexpr int64_t kLeastLength = 32;
  if (!is_floating(a.dtype) || a.shape[a.rank() - 2] > kMostFewRows) return false;
  if (has_contiguous_columns(b)) return a.shape.back() >= kLeastLength;
  return b.strides.back() == 1 && b.shape.back() >= kLeastLength;
}

void multiply_few_rows(const Tensor& c, const Tensor& a, const Tensor& b,
                       const Epilogue& epilogue) {
  with_floating_type(c.dtype,
                     [&]<class T>(T /*type*/) { multiply<T>(c, row_major(a), b, epilogue); });
}

}  // namespace tn::cpu
