// Attention, a block of keys at a time.
//
// The queries of all the heads that share their keys count as the rows of one matrix. A block of
// keys and values is packed, and bands of rows go past it, so that only one band's scores ever
// exist. Each row keeps its greatest score so far and the sum of its powers, and rescales its
// result when a later block brings a greater one. The gradient makes the scores again from those
// two.
#include "array/families/attend.h"

#include <limits>

#include "array/compute.h"
#include "array/view.h"
#include "cpu/gemm/blocking.h"
#include "cpu/gemm/gemm.h"
#include "cpu/scratch.h"
#include "cpu/simd/attention_kernels.h"
#include "cpu/simd/kernels.h"
#include "math/philox.h"

namespace tn::cpu {
namespace {

constexpr int64_t kMostKeys = 256;
// Forward, a band's scores stay in the L1 cache. Backward, a band is also the depth of two
// products.
constexpr int64_t kForwardBand = 24;
constexpr int64_t kBackwardBand = 96;
// Enough rows in a task to pay for packing the keys.
constexpr int64_t kMostTaskRows = 768;
constexpr int64_t kLeastTaskRows = 96;
// So that the rows of the scores fall in different cache sets.
constexpr int64_t kScoreStride = kMostKeys + 16;

using Offsets = std::array<int64_t, kMostBlockDepth>;

constexpr Offsets steps_of(int64_t stride) {
  Offsets offsets{};
  for (int64_t i = 0; i < kMostBlockDepth; ++i) offsets[i] = i * stride;
  return offsets;
}
constexpr Offsets kAdjacent = steps_of(1);
constexpr Offsets kScoreRows = steps_of(kScoreStride);

// Some rows of a matrix, each of them contiguous.
template <class T>
struct Band {
  T* data;
  Offsets rows;
  int64_t count;
  int64_t width;

  T* operator[](int64_t row) const { return data + rows[row]; }
};

// Copied only if its last axis is not contiguous, and then without the other axes' repeats.
Tensor with_contiguous_rows(const Tensor& x) {
  if (!x.defined() || x.strides.back() == 1) return x;
  const Tensor once = view::without_repeats(x);
  Dims shape = once.shape;
  shape.back() = x.shape.back();
  return view::broadcast(row_major(view::broadcast(once, shape)), x.shape);
}

// In the model's order of heads and steps, so that merging the heads again copies nothing.
Tensor empty_in_order_of(const Tensor& model, int64_t width) {
  Dims shape = model.shape;
  shape.back() = width;
  Dims order = stride_order(model);
  order.erase(static_cast<int>(std::ranges::find(order, model.rank() - 1) - order.begin()));
  order.push_back(model.rank() - 1);
  return empty(shape, model.dtype, backend(), order);
}

template <class T>
class Attender {
 public:
  explicit Attender(const AttentionTerms& terms)
      : settings_(terms.settings),
        queries_(with_contiguous_rows(terms.queries)),
        keys_(with_contiguous_rows(terms.keys)),
        values_(with_contiguous_rows(terms.values)),
        mask_(with_contiguous_rows(terms.mask)),
        step_axis_(queries_.rank() - 2),
        query_count_(queries_.shape[step_axis_]),
        key_count_(keys_.shape[step_axis_]),
        key_heads_(Index(keys_, 0, step_axis_).size()),
        group_(Index(queries_, 0, step_axis_).size() / key_heads_),
        rows_(group_ * query_count_),
        key_block_(even_part(key_count_, kMostKeys, gemm_.panel_width)),
        packed_size_(
            std::max(key_block_, kBackwardBand) *
            round_up(std::max(queries_.shape.back(), values_.shape.back()), gemm_.panel_width)) {}

  Attended forward() const {
    Dims pairs = queries_.shape;
    pairs.back() = 2;
    Attended result{empty_in_order_of(queries_, values_.shape.back()),
                    empty(pairs, queries_.dtype, backend())};
    // Tasks hold whole bands, so their size changes no result.
    const int64_t shared_out = rows_ * key_heads_ / (4 * thread_count());
    const int64_t task_rows =
        even_part(rows_, std::clamp(shared_out, kLeastTaskRows, kMostTaskRows), kForwardBand);
    const int64_t across = divide_up(rows_, task_rows);
    parallel_for_with<T>(key_heads_ * across, 2 * packed_size_ + kForwardBand * kScoreStride,
                         [&](int64_t task, T* scratch) {
                           forward_rows(result, task / across,
                                        {task % across * task_rows, task_rows, rows_}, scratch);
                         });
    return result;
  }

  // A task is one head of keys, so that the sums for its gradients have a fixed order.
  AttentionGradients backward(const Tensor& given_grad, const Attended& given) const {
    const Tensor grad = with_contiguous_rows(given_grad);
    const Attended result{with_contiguous_rows(given.y), row_major(given.normalizers)};
    AttentionGradients of{empty_in_order_of(queries_, queries_.shape.back()),
                          empty_in_order_of(keys_, keys_.shape.back()),
                          empty_in_order_of(values_, values_.shape.back())};
    for (const Tensor* sums : {&of.queries, &of.keys, &of.values}) backend().fill(*sums, 0);
    parallel_for_with<T>(
        key_heads_, 4 * packed_size_ + 2 * kBackwardBand * kScoreStride,
        [&](int64_t head, T* scratch) { backward_head(of, grad, result, head, scratch); });
    return of;
  }

 private:
  static constexpr T kNothingSeen = -std::numeric_limits<T>::infinity();

  // `group` heads of x, from the one that goes with that head of keys.
  Band<T> band_of(const Tensor& x, int64_t head, int64_t group, Range rows) const {
    Band<T> band;
    band.data = x.data<T>() + Index(x, 0, step_axis_).offset(head * group);
    band.count = rows.size();
    band.width = x.shape.back();
    Index(group, group > 1 ? x.strides[step_axis_ - 1] : 0)
        .then(x.shape[step_axis_], x.strides[step_axis_])
        .list_offsets(rows.begin, rows.size(), band.rows.data());
    return band;
  }

  void pack(T* packed, const Band<T>& b) const {
    pack_(packed, b.data, b.rows.data(), b.count, kAdjacent.data(), b.width);
  }
  void pack_transposed(T* packed, const Band<T>& b) const {
    pack_(packed, b.data, kAdjacent.data(), b.width, b.rows.data(), b.count);
  }

  // scores = a packed
  void score(T* scores, const Band<T>& a, const T* packed, int64_t keys) const {
    gemm_.multiply({.rows = a.count,
                    .columns = keys,
                    .depth = a.width,
                    .a = a.data,
                    .a_rows = a.rows.data(),
                    .a_depth = kAdjacent.data(),
                    .b = packed,
                    .c = scores,
                    .c_rows = kScoreRows.data()});
  }

  // sums += scores packed, where the scores may be read transposed.
  void add_product(const Band<T>& sums, const T* scores, bool transposed, const T* packed,
                   int64_t depth) const {
    gemm_.multiply({.rows = sums.count,
                    .columns = sums.width,
                    .depth = depth,
                    .a = scores,
                    .a_rows = (transposed ? kAdjacent : kScoreRows).data(),
                    .a_depth = (transposed ? kScoreRows : kAdjacent).data(),
                    .b = packed,
                    .c = sums.data,
                    .c_rows = sums.rows.data(),
                    .adds = true});
  }

  // How many keys of the block the row sees.
  int64_t seen_by(int64_t row, Range keys) const {
    return std::clamp<int64_t>(row % query_count_ + settings_.reach + 1 - keys.begin, 0,
                               keys.size());
  }
  int64_t seen_by_any(Range rows, Range keys) const {
    const bool has_last_query = rows.begin / query_count_ != rows.end / query_count_;
    return seen_by(has_last_query ? query_count_ - 1 : rows.end - 1, keys);
  }

  // Calls `weigh(place in the band, its scores, how many it sees, their peak)` for each row, with
  // the scores scaled and masked. Those that it does not see become 0.
  template <class Weigh>
  void for_each_row(T* scores, int64_t head, Range rows, Range keys, Weigh&& weigh) const {
    Band<T> mask;
    if (mask_.defined()) mask = band_of(mask_, head, group_, rows);
    for (int64_t i = 0; i < rows.size(); ++i, scores += kScoreStride) {
      const int64_t seen = seen_by(rows.begin + i, keys);
      std::fill(scores + seen, scores + keys.size(), T{0});
      weigh(
          i, scores, seen,
          kernels_.scale_and_mask(scores, seen, static_cast<T>(settings_.scale),
                                  mask_.defined() ? mask[i] + keys.begin : nullptr, kNothingSeen));
    }
  }

  // What dropout multiplies each of a row's weights by.
  void draw_factors(T* factors, int64_t head, int64_t row, int64_t first_key, int64_t count) const {
    const auto rate = static_cast<float>(settings_.dropout);
    const auto kept = static_cast<T>(settings_.dropout < 1 ? 1 / (1 - settings_.dropout) : 1);
    const int64_t line = (row % query_count_ * key_heads_ + head) * group_ + row / query_count_;
    const uint64_t start = settings_.draws.position + line * divide_up(key_count_, 2);
    for (int64_t j = 0; j < count; j += 2) {
      const math::RandomPair pair = math::philox(settings_.draws.seed, start + (first_key + j) / 2);
      for (int half = 0; half < 2; ++half)
        factors[j + half] = math::unit_interval<float>(pair.bits[half]) >= rate ? kept : 0;
    }
  }

  static void scale_row(T* row, int64_t count, T factor) {
    for (int64_t j = 0; j < count; ++j) row[j] *= factor;
  }
  static void scale_row(T* row, int64_t count, const T* factors) {
    for (int64_t j = 0; j < count; ++j) row[j] *= factors[j];
  }

  // Until the last block of keys, a row's normalisers hold its peak and the sum of its powers.
  void forward_rows(const Attended& result, int64_t head, Range own, T* scratch) const {
    T* const packed_keys = scratch;
    T* const packed_values = packed_keys + packed_size_;
    T* const scores = packed_values + packed_size_;
    for (int64_t first_key = 0; first_key < key_count_; first_key += key_block_) {
      const Range keys(first_key, key_block_, key_count_);
      if (seen_by_any(own, keys) > 0) {
        pack_transposed(packed_keys, band_of(keys_, head, 1, keys));
        pack(packed_values, band_of(values_, head, 1, keys));
      }
      for (int64_t first = own.begin; first < own.end; first += kForwardBand) {
        const Range rows(first, kForwardBand, own.end);
        const Band<T> y = band_of(result.y, head, group_, rows);
        T* const normalizers = result.normalizers.data<T>() + 2 * (head * rows_ + first);
        if (keys.begin == 0) start_rows(y, normalizers);
        if (const int64_t seen = seen_by_any(rows, keys); seen > 0) {
          score(scores, band_of(queries_, head, group_, rows), packed_keys, seen);
          weigh_band(scores, y, normalizers, head, rows, keys);
          add_product(y, scores, false, packed_values, keys.size());
        }
        if (keys.end == key_count_) finish_rows(y, normalizers);
      }
    }
  }

  static void start_rows(const Band<T>& y, T* normalizers) {
    for (int64_t i = 0; i < y.count; ++i) {
      std::fill_n(y[i], y.width, T{0});
      normalizers[2 * i] = kNothingSeen;
      normalizers[2 * i + 1] = 0;
    }
  }

  void weigh_band(T* scores, const Band<T>& y, T* normalizers, int64_t head, Range rows,
                  Range keys) const {
    for_each_row(scores, head, rows, keys, [&](int64_t i, T* row, int64_t seen, T own_peak) {
      T& peak = normalizers[2 * i];
      T& total = normalizers[2 * i + 1];
      if (own_peak > peak) {
        if (total != 0) {
          const T shrink = std::exp(peak - own_peak);
          total *= shrink;
          scale_row(y[i], y.width, shrink);
        }
        peak = own_peak;
      }
      total += kernels_.exponentiate(row, seen, peak == kNothingSeen ? 0 : peak);
      if (settings_.dropout == 0) return;
      T factors[kMostKeys];
      draw_factors(factors, head, rows.begin + i, keys.begin, seen);
      scale_row(row, seen, factors);
    });
  }

  static void finish_rows(const Band<T>& y, T* normalizers) {
    for (int64_t i = 0; i < y.count; ++i, normalizers += 2) {
      if (normalizers[0] == kNothingSeen) normalizers[0] = 0;
      if (normalizers[1] != 0) normalizers[1] = 1 / normalizers[1];
      scale_row(y[i], y.width, normalizers[1]);
    }
  }

  void backward_head(const AttentionGradients& of, const Tensor& grad, const Attended& result,
                     int64_t head, T* scratch) const {
    T* const transposed_keys = scratch;
    T* const transposed_values = transposed_keys + packed_size_;
    T* const packed_keys = transposed_values + packed_size_;
    T* const packed_rows = packed_keys + packed_size_;
    T* const weights = packed_rows + packed_size_;
    T* const slopes = weights + kBackwardBand * kScoreStride;
    const int64_t band = even_part(rows_, kBackwardBand, kTileRows);
    for (int64_t first_key = 0; first_key < key_count_; first_key += key_block_) {
      const Range keys(first_key, key_block_, key_count_);
      const Band<T> own_keys = band_of(keys_, head, 1, keys);
      pack_transposed(transposed_keys, own_keys);
      pack(packed_keys, own_keys);
      pack_transposed(transposed_values, band_of(values_, head, 1, keys));
      for (int64_t first = 0; first < rows_; first += band) {
        const Range rows(first, band, rows_);
        const Range seen(keys.begin, seen_by_any(rows, keys), keys.end);
        if (seen.size() == 0) continue;
        const Band<T> queries = band_of(queries_, head, group_, rows);
        const Band<T> grads = band_of(grad, head, group_, rows);
        score(weights, queries, transposed_keys, seen.size());
        score(slopes, grads, transposed_values, seen.size());
        differentiate_band(weights, slopes, grads, result, head, rows, keys);
        add_product(band_of(of.queries, head, group_, rows), slopes, false, packed_keys,
                    keys.size());
        pack(packed_rows, grads);
        add_product(band_of(of.values, head, 1, seen), weights, true, packed_rows, rows.size());
        pack(packed_rows, queries);
        add_product(band_of(of.keys, head, 1, seen), slopes, true, packed_rows, rows.size());
      }
    }
  }

  // Turns the scores into weights, and the weights' gradients into the scores'.
  void differentiate_band(T* weights, T* slopes, const Band<T>& grads, const Attended& result,
                          int64_t head, Range rows, Range keys) const {
    const Band<T> y = band_of(result.y, head, group_, rows);
    const T* const normalizers = result.normalizers.data<T>() + 2 * (head * rows_ + rows.begin);
    const bool drops = settings_.dropout != 0;
    for_each_row(weights, head, rows, keys, [&](int64_t i, T* row, int64_t seen, T /*peak*/) {
      T* const own_slopes = slopes + i * kScoreStride;
      std::fill(own_slopes + seen, own_slopes + keys.size(), T{0});
      kernels_.exponentiate(row, seen, normalizers[2 * i]);
      T factors[kMostKeys];
      if (drops) {
        draw_factors(factors, head, rows.begin + i, keys.begin, seen);
        scale_row(own_slopes, seen, factors);
      }
      kernels_.differentiate(row, own_slopes, seen, normalizers[2 * i + 1],
                             kernels_.dot(grads[i], y[i], y.width),
                             static_cast<T>(settings_.scale));
      if (drops) scale_row(row, seen, factors);
    });
  }

  const GemmKernels<T>& gemm_ = gemm_kernels<T>();
  const AttentionKernels<T>& kernels_ = attention_kernels<T>();
  typename GemmKernels<T>::Pack pack_ =
      gemm_.pack_from(sizeof(T) == 4 ? DType::kFloat32 : DType::kFloat64);
  const AttentionSettings& settings_;
  Tensor queries_;
  Tensor keys_;
  Tensor values_;
  Tensor mask_;
  int step_axis_;
  int64_t query_count_;
  int64_t key_count_;
  int64_t key_heads_;  // in the whole batch
  int64_t group_;      // heads of queries for each of those
  int64_t rows_;
  int64_t key_block_;
  int64_t packed_size_;
};

Attended run_attend(CpuBackend& /*device*/, const family::Attend& call) {
  return with_floating_type(call.dtype,
                            [&]<class T>(T /*type*/) { return Attender<T>(call.terms).forward(); });
}

AttentionGradients run_attend_grad(CpuBackend& /*device*/, const family::AttendGrad& call) {
  return with_floating_type(call.dtype, [&]<class T>(T /*type*/) {
    return Attender<T>(call.terms).backward(call.grad, {call.y, call.normalizers});
  });
}

// A head's width has to be one block of a product's depth.
template <class Family>
bool has_narrow_heads(CpuBackend& /*device*/, const Family& call) {
  return std::max(call.terms.keys->shape.back(), call.terms.values->shape.back()) <=
         kMostBlockDepth;
}

const Registration<run_attend> kAttendKernel({.accepts = has_narrow_heads});
const Registration<run_attend_grad> kAttendGradKernel({.accepts = has_narrow_heads});

}  // namespace
}  // namespace tn::cpu
