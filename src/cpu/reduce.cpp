// Reductions.
//
// Each pass folds one axis, and only in blocks of bounded length, so a long axis takes several
// passes over ever less data. That keeps a float32 sum accurate, gives the threads work even when
// there is a single result, and fixes the order of operations by shape and strides alone.
#include <cmath>
#include <cstdlib>

#include "array/compute.h"
#include "array/families/reduce.h"
#include "array/loop.h"
#include "array/view.h"
#include "cpu/convert.h"
#include "cpu/cpu_backend.h"
#include "cpu/simd/block_kernels.h"
#include "cpu/thread_pool.h"

namespace tn::cpu {
namespace {

// Folding along the innermost axis spreads a block over the lanes of several vectors.
constexpr int64_t kBlockAlong = 2048;
// Integers that are read as they are stored need no buffer, and are not rounded.
constexpr int64_t kBlockAsStored = 1 << 15;
// Folding across rows keeps one running value for each column.
constexpr int64_t kBlockAcross = 128;
constexpr int64_t kColumnsAtOnce = 2048;
// With fewer columns than this, folding across would leave most lanes idle.
constexpr int64_t kLeastColumns = 4;
// Fewer integers than this would not fill a block of the kernels that read them as they are stored.
constexpr int64_t kLeastAsStored = 64;

// Gives rows of a tensor as contiguous elements of the compute type, in place where they are so.
template <class T>
class RowReader {
 public:
  explicit RowReader(const Tensor& tensor)
      : data_(tensor.data()),
        size_(size_of(tensor.dtype)),
        is_native_(tensor.dtype == compute_type(tensor.dtype)),
        load_(converter(compute_type(tensor.dtype), tensor.dtype)) {}

  bool is_direct(int64_t stride) const { return is_native_ && stride == 1; }

  const void* address(int64_t offset) const { return data_ + offset * size_; }

  const T* read(int64_t offset, int64_t stride, int64_t count, T* buffer) const {
    if (is_direct(stride)) return reinterpret_cast<const T*>(data_) + offset;
    load_(buffer, 1, data_ + offset * size_, stride, count);
    return buffer;
  }

 private:
  const std::byte* data_;
  int64_t size_;
  bool is_native_;
  Converter load_;
};

// Merges reduced axes that follow each other in memory into one, so that one pass takes them all.
void merge_axes(Tensor& x, uint32_t axes) {
  const Dims order = stride_order(x);
  int inner = -1;
  for (int place = order.size() - 1; place >= 0; --place) {
    const auto axis = static_cast<int>(order[place]);
    if (!has_axis(axes, axis) || x.shape[axis] == 1) continue;
    if (inner >= 0 && x.strides[axis] == x.strides[inner] * x.shape[inner]) {
      x.shape[inner] *= std::exchange(x.shape[axis], 1);
    } else {
      inner = axis;
    }
  }
}

// The axis in `axes` that is innermost in memory and longer than 1, or else -1.
int innermost(const Tensor& x, uint32_t axes) {
  int found = -1;
  for (const int64_t axis : stride_order(x)) {
    if (has_axis(axes, static_cast<int>(axis)) && x.shape[axis] > 1) found = static_cast<int>(axis);
  }
  return found;
}

// One pass, which leaves a partial result for each block of the axis.
template <class T>
class Pass {
 public:
  Pass(const FoldKernels<T>& kernels, Reduction reduction, const Tensor& x, int axis)
      : kernels_(kernels),
        as_stored_(integer_fold_kernels(reduction, x.dtype)),
        reader_(x),
        length_(x.shape[axis]),
        step_(x.strides[axis]) {
    const Tensor first = view::narrow(x, axis, 0, 1);
    const Loop kept{&first};
    across_ = kept.size(0) >= kLeastColumns && kept.stride(0, 0) != 0 &&
              (step_ == 0 || std::abs(kept.stride(0, 0)) < std::abs(step_));
    const bool reads_as_stored = as_stored_.along != nullptr && step_ == 1;
    block_ = across_ ? kBlockAcross : (reads_as_stored ? kBlockAsStored : kBlockAlong);
    blocks_ = divide_up(length_, block_);

    // Blocks go outermost, so that each has a dense slab of results.
    Dims shape = x.shape;
    shape[axis] = blocks_;
    Dims order = stride_order(first);
    order.erase(static_cast<int>(std::ranges::find(order, axis) - order.begin()));
    order.insert(0, axis);
    result_ = empty(shape, compute_type(x.dtype), backend(), order);
    const Tensor slab = view::narrow(result_, axis, 0, 1);
    run(Loop{&slab, &first});
  }

  Tensor result() && { return std::move(result_); }

 private:
  void run(const Loop& loop) const {
    const int64_t results = loop.count();
    const int64_t block = std::min(block_, length_);
    const int64_t grain =
        across_ ? std::max(items_per_task(block), std::min(loop.size(0), kColumnsAtOnce))
                : items_per_task(block);
    parallel_ranges(blocks_ * results, grain, [&](int64_t begin, int64_t end) {
      for (int64_t index = begin / results; index * results < end; ++index) {
        const int64_t first = index * results;
        const int64_t count = std::min(block_, length_ - index * block_);
        loop.for_each_row(std::max(begin, first) - first, std::min(end - first, results),
                          [&](const Loop::Offsets& offsets, int64_t width) {
                            T* const out = result_.data<T>() + first + offsets[0];
                            const int64_t start = offsets[1] + index * block_ * step_;
                            if (across_)
                              return fold_across(out, start, loop.stride(1, 0), width, count);
                            fold_along(out, start, loop.stride(1, 0), width, count);
                          });
      }
    });
  }

  void fold_along(T* out, int64_t start, int64_t stride, int64_t width, int64_t count) const {
    if constexpr (std::is_integral_v<T>) {
      if (as_stored_.along != nullptr && step_ == 1 && count >= kLeastAsStored) {
        for (int64_t i = 0; i < width; ++i)
          out[i] = as_stored_.along(reader_.address(start + i * stride), count);
        return;
      }
    }
    std::array<T, kBlockAlong> buffer;
    for (int64_t i = 0; i < width; ++i) {
      out[i] = kernels_.along(reader_.read(start + i * stride, step_, count, buffer.data()), count);
    }
  }

  void fold_across(T* out, int64_t start, int64_t stride, int64_t width, int64_t count) const {
    int64_t column = 0;
    if constexpr (std::is_integral_v<T>) {
      while (as_stored_.across != nullptr && stride == 1 && width - column >= kLeastAsStored) {
        column += as_stored_.across(out + column, reader_.address(start + column), step_, count,
                                    width - column);
      }
    }
    if (reader_.is_direct(stride)) {
      for (; column < width; column += kColumnsAtOnce) {
        kernels_.across(out + column, static_cast<const T*>(reader_.address(start + column)), step_,
                        count, std::min(kColumnsAtOnce, width - column), true);
      }
      return;
    }
    // Rows that have to be converted go a few at a time, which folds them in the same order.
    constexpr int64_t kRows = 8;
    constexpr int64_t kColumns = 2048 / sizeof(T);
    std::array<T, kRows * kColumns> buffer;
    for (int64_t first = 0; first < count; first += kRows) {
      const int64_t rows = std::min(kRows, count - first);
      for (int64_t at = column; at < width; at += kColumns) {
        const int64_t columns = std::min(kColumns, width - at);
        for (int64_t row = 0; row < rows; ++row) {
          reader_.read(start + at * stride + (first + row) * step_, stride, columns,
                       buffer.data() + row * kColumns);
        }
        kernels_.across(out + at, buffer.data(), kColumns, rows, columns, first == 0);
      }
    }
  }

  const FoldKernels<T>& kernels_;
  IntegerFoldKernels as_stored_;
  RowReader<T> reader_;
  int64_t length_;
  int64_t step_;
  bool across_;
  int64_t block_;
  int64_t blocks_;
  Tensor result_;
};

// The fold finds each block's extreme, so only a block that holds a new best is searched.
template <class T>
int64_t find_extreme(const FoldKernels<T>& kernels, const IntegerFoldKernels& of_int64,
                     bool greatest, const RowReader<T>& reader, int64_t start, int64_t step,
                     int64_t length) {
  constexpr int64_t kBlock = 256;
  std::array<T, kBlock> buffer;
  T best{};
  int64_t found = 0;
  for (int64_t done = 0; done < length; done += kBlock) {
    const int64_t count = std::min(kBlock, length - done);
    const T* row = reader.read(start + done * step, step, count, buffer.data());
    const T extreme = of_int64.along != nullptr && count >= kLeastAsStored
                          ? static_cast<T>(of_int64.along(row, count))
                          : kernels.along(row, count);
    if (std::isnan(extreme)) {
      return done + (std::find_if(row, row + count, [](T x) { return std::isnan(x); }) - row);
    }
    if (done == 0 || (greatest ? extreme > best : extreme < best)) {
      best = extreme;
      found = done + (std::find(row, row + count, extreme) - row);
    }
  }
  return found;
}

Tensor run_reduce(CpuBackend& /*device*/, const family::Reduce& call) {
  const Tensor& x = call.x;
  Tensor rest = x;
  with_compute_type(compute_type(x.dtype), [&]<class T>(T /*type*/) {
    const FoldKernels<T>& kernels = fold_kernels<T>(call.reduction);
    for (merge_axes(rest, call.axes); innermost(rest, call.axes) >= 0;
         merge_axes(rest, call.axes)) {
      rest = Pass<T>(kernels, call.reduction, rest, innermost(rest, call.axes)).result();
    }
  });
  return cast(rest, compute_type(x.dtype));
}

Tensor run_arg_reduce(CpuBackend& /*device*/, const family::ArgReduce& call) {
  const Tensor& x = call.x;
  const Tensor first = view::narrow(x, call.axis, 0, 1);
  Tensor out = empty_like(first, DType::kInt64);
  const Loop loop{&out, &first};
  const int64_t length = x.shape[call.axis];
  with_compute_type(compute_type(x.dtype), [&]<class T>(T /*type*/) {
    const RowReader<T> reader(x);
    const FoldKernels<T>& kernels = fold_kernels<T>(call.reduction);
    const IntegerFoldKernels of_int64 = integer_fold_kernels(call.reduction, compute_type(x.dtype));
    const bool greatest = call.reduction == Reduction::kMax;
    parallel_ranges(loop.count(), items_per_task(length), [&](int64_t begin, int64_t end) {
      loop.for_each_row(begin, end, [&](const Loop::Offsets& offsets, int64_t width) {
        for (int64_t i = 0; i < width; ++i) {
          const int64_t start = offsets[1] + i * loop.stride(1, 0);
          out.data<int64_t>()[offsets[0] + i] = find_extreme(kernels, of_int64, greatest, reader,
                                                             start, x.strides[call.axis], length);
        }
      });
    });
  });
  return out;
}

const Registration<run_reduce> kReduceKernel;
const Registration<run_arg_reduce> kArgReduceKernel;

}  // namespace
}  // namespace tn::cpu
