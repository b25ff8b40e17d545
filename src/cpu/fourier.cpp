// Fourier transforms, of any length that is short or has only small factors.
//
// A few lines at a time are copied side by side into a buffer, and go through Stockham's stages as
// the lanes of vectors. A line too long for the cache is seen as a matrix, whose columns and then
// rows are such lines. A length with a large factor becomes a convolution, by Bluestein's method.
#include "array/families/fourier.h"

#include <bit>
#include <cmath>
#include <complex>
#include <cstring>
#include <numbers>

#include "array/compute.h"
#include "array/loop.h"
#include "array/view.h"
#include "cpu/scratch.h"
#include "cpu/simd/fourier_kernels.h"
#include "cpu/simd/kernels.h"

namespace tn::cpu {
namespace {

constexpr int64_t kLongestAsProduct = 32;
constexpr int64_t kLongestInOnePiece = 4096;

// 1 if the length has no factor that is small enough.
int64_t radix_of(int64_t length) {
  if (length % 4 == 0) return 4;
  for (int64_t radix = 2; radix <= kLargestFourierRadix; ++radix) {
    if (length % radix == 0) return radix;
  }
  return 1;
}

bool has_small_factors(int64_t length) {
  while (radix_of(length) > 1) length /= radix_of(length);
  return length == 1;
}

// The length that the stages work on.
int64_t padded_length(int64_t length) {
  return has_small_factors(length)
             ? length
             : static_cast<int64_t>(std::bit_ceil(static_cast<uint64_t>(2 * length - 1)));
}

std::complex<double> root_of_unity(int64_t index, int64_t length) {
  return std::polar(
      1.0, -2 * std::numbers::pi * static_cast<double>(index) / static_cast<double>(length));
}

// In float64, the products of a long run of steps stay exact as far as float32 can tell.
Scratch<Root> all_roots(int64_t length) {
  Scratch<Root> roots({length});
  const std::complex<double> step = root_of_unity(1, length);
  const auto rounded = [](double part) {
    return std::abs(part) < 1e-10 ? 0 : static_cast<float>(part);
  };
  std::complex<double> root = 1;
  for (int64_t i = 0; i < length; ++i, root *= step)
    roots.data()[i] = {rounded(root.real()), rounded(root.imag())};
  return roots;
}

// Where up to kFourierLanes lines of a tensor start.
struct Batch {
  std::array<int64_t, kFourierLanes> starts;
  int64_t lines = 0;

  // The distance between the lines, if it is the same for all of a full batch, or else 0.
  int64_t spacing() const {
    if (lines < kFourierLanes) return 0;
    for (int64_t lane = 2; lane < lines; ++lane) {
      if (starts[lane] - starts[lane - 1] != starts[1] - starts[0]) return 0;
    }
    return starts[1] - starts[0];
  }
};

// Copies between a tensor's lines and a buffer of (entries, parts, lanes).
template <bool kLoads>
void move_lines(float* buffer, int64_t parts, const Tensor& tensor, const Batch& batch) {
  const int64_t own_parts = tensor.shape[0];
  const int64_t entries = tensor.shape[1];
  const int64_t spacing = batch.spacing();
  if (spacing != 0 && own_parts == parts && tensor.strides[1] == parts &&
      (parts == 1 || tensor.strides[0] == 1)) {
    float* const first = tensor.data<float>() + batch.starts[0];
    const auto transpose = gemm_kernels<float>().transpose;
    return kLoads
               ? transpose(buffer, kFourierLanes, first, spacing, kFourierLanes, entries * parts)
               : transpose(first, spacing, buffer, kFourierLanes, entries * parts, kFourierLanes);
  }
  const auto move = [](float& held, float& stored) { kLoads ? held = stored : stored = held; };
  float* const data = tensor.data<float>();
  for (int64_t entry = 0; entry < entries; ++entry) {
    for (int64_t part = 0; part < own_parts; ++part) {
      float* const held = buffer + (entry * parts + part) * kFourierLanes;
      const int64_t at = entry * tensor.strides[1] + part * tensor.strides[0];
      float* const first = data + at + batch.starts[0];
      if (spacing == 1) {
        std::memcpy(kLoads ? held : first, kLoads ? first : held, kFourierLanes * sizeof(float));
      } else if (spacing == 2) {
        for (int64_t lane = 0; lane < kFourierLanes; ++lane) move(held[lane], first[2 * lane]);
      } else {
        for (int64_t lane = 0; lane < batch.lines; ++lane)
          move(held[lane], data[at + batch.starts[lane]]);
      }
    }
  }
}

// Transforms lines that fit the cache.
class Transformer {
 public:
  // With `columns`, the lines are the columns of matrices that are that wide, one after another in
  // the memory of `out`, and the results get the twiddles of each whole matrix's transform.
  explicit Transformer(const family::Fourier& call, int64_t columns = 0)
      : call_(call),
        columns_(columns),
        padded_(padded_length(call.length)),
        roots_(all_roots(padded_)) {
    if (padded_ > call.length) {
      prepare_convolution();
    } else if (call.length % 2 == 0) {
      unfolds_ = call.x->shape[0] == 1;
      folds_ = call.out->shape[0] == 1 && !unfolds_;
    }
  }

  void run() const {
    const Tensor out_starts = view::remove_axis(view::remove_axis(call_.out, 0), 0);
    const Tensor x_starts = view::remove_axis(view::remove_axis(call_.x, 0), 0);
    const Loop loop{&out_starts, &x_starts};
    const int64_t size = padded_ * kFourierEntry;
    const int64_t share = items_per_task(size) * kFourierLanes;
    parallel_for_with<float>(
        divide_up(loop.count(), share), 2 * size, [&](int64_t task, float* buffers) {
          const int64_t end = std::min(loop.count(), (task + 1) * share);
          for (int64_t line = task * share; line < end; line += kFourierLanes) {
            Batch out;
            Batch x;
            loop.for_each_row(line, std::min(end, line + kFourierLanes),
                              [&](const Loop::Offsets& offsets, int64_t count) {
                                for (int64_t i = 0; i < count; ++i) {
                                  out.starts[out.lines++] = offsets[0] + i * loop.stride(0, 0);
                                  x.starts[x.lines++] = offsets[1] + i * loop.stride(1, 0);
                                }
                              });
            transform(out, x, line, buffers, buffers + size);
          }
        });
  }

 private:
  // Leaves the result in `data`, which it may swap with `spare`.
  [[gnu::noinline]] void run_stages(float*& data, float*& spare, int64_t length,
                                    bool inverse) const {
    for (int64_t rest = length, run = 1; rest > 1; std::swap(data, spare)) {
      const int64_t radix = radix_of(rest);
      rest /= radix;
      kernels_.stage(spare, data,
                     {radix, rest, run, roots_.data(), run * (padded_ / length), inverse});
      run *= radix;
    }
  }

  // Since 2 j k = j^2 + k^2 - (k - j)^2, the transform is a convolution with the conjugate of a
  // chirp, between two products with the chirp.
  void prepare_convolution() {
    const int64_t length = call_.length;
    chirp_ = Scratch<Root>({length});
    filter_ = Scratch<Root>({padded_});
    const Scratch<Root> half_steps = all_roots(2 * length);
    const Scratch<float> buffers({2, padded_, kFourierEntry});
    float* data = buffers.data();
    float* spare = data + padded_ * kFourierEntry;
    std::fill(data, spare, 0);
    for (int64_t k = 0; k < length; ++k) {
      const Root root = chirp_.data()[k] = half_steps.data()[k * k % (2 * length)];
      for (const int64_t lag : {k, (padded_ - k) % padded_}) {
        data[lag * kFourierEntry] = root.real / static_cast<float>(padded_);
        data[lag * kFourierEntry + kFourierLanes] = -root.imaginary / static_cast<float>(padded_);
      }
    }
    run_stages(data, spare, padded_, false);
    for (int64_t k = 0; k < padded_; ++k)
      filter_.data()[k] = {data[k * kFourierEntry], data[k * kFourierEntry + kFourierLanes]};
  }

  void convolve(float*& data, float*& spare) const {
    const bool inverse = call_.inverse;
    kernels_.multiply(data, chirp_.data(), call_.length, inverse);
    run_stages(data, spare, padded_, inverse);
    kernels_.multiply(data, filter_.data(), padded_, inverse);
    run_stages(data, spare, padded_, !inverse);
    kernels_.multiply(data, chirp_.data(), call_.length, inverse);
  }

  void transform(const Batch& out, const Batch& x, int64_t first_line, float* data,
                 float* spare) const {
    const int64_t length = call_.length;
    load(data, x);
    if (folds_) {
      kernels_.fold(spare, data, roots_.data(), length, call_.inverse);
      std::swap(data, spare);
    }
    if (padded_ > length) {
      convolve(data, spare);
    } else if (folds_ || unfolds_) {
      run_stages(data, spare, length / 2, folds_);
    } else {
      run_stages(data, spare, length, call_.inverse);
    }
    const int64_t kept = call_.out->shape[1];
    if (unfolds_) {
      kernels_.unfold(spare, data, roots_.data(), length, kept, call_.inverse);
      std::swap(data, spare);
    }
    if (columns_ > 0) twiddle(data, first_line);
    const int64_t parts = folds_ ? 1 : 2;
    if (call_.scale != 1) {
      const auto scale = static_cast<float>(call_.scale);
      for (float& value : std::span(data, kept * parts * kFourierLanes)) value *= scale;
    }
    move_lines<false>(data, parts, call_.out, out);
  }

  void load(float* data, const Batch& batch) const {
    const Tensor& x = call_.x;
    const int64_t parts = unfolds_ ? 1 : 2;
    const bool has_gaps = batch.lines < kFourierLanes || x.shape[0] < parts;
    const int64_t filled = has_gaps ? 0 : x.shape[1];
    std::fill(data + filled * parts * kFourierLanes, data + padded_ * parts * kFourierLanes, 0);
    if (x.shape[1] > 0) move_lines<true>(data, parts, x, batch);
  }

  void twiddle(float* data, int64_t first_line) const {
    double steps[2][kFourierLanes];
    double roots[2][kFourierLanes];
    for (int64_t lane = 0; lane < kFourierLanes; ++lane) {
      const std::complex<double> step =
          root_of_unity((first_line + lane) % columns_, call_.length * columns_);
      steps[0][lane] = step.real();
      steps[1][lane] = call_.inverse ? -step.imag() : step.imag();
      roots[0][lane] = 1;
      roots[1][lane] = 0;
    }
    for (int64_t entry = 0; entry < call_.length; ++entry, data += kFourierEntry) {
      for (int64_t lane = 0; lane < kFourierLanes; ++lane) {
        const double real = data[lane];
        const double imaginary = data[kFourierLanes + lane];
        const double cosine = roots[0][lane];
        const double sine = roots[1][lane];
        data[lane] = static_cast<float>(real * cosine - imaginary * sine);
        data[kFourierLanes + lane] = static_cast<float>(real * sine + imaginary * cosine);
        roots[0][lane] = cosine * steps[0][lane] - sine * steps[1][lane];
        roots[1][lane] = cosine * steps[1][lane] + sine * steps[0][lane];
      }
    }
  }

  const FourierKernels& kernels_ = fourier_kernels();
  const family::Fourier& call_;
  int64_t columns_;
  int64_t padded_;
  Scratch<Root> roots_;
  Scratch<Root> chirp_;
  Scratch<Root> filter_;
  bool unfolds_ = false;
  bool folds_ = false;
};

// (parts, entries, others...) as (parts, rows, entries / rows, others...).
Tensor as_matrices(Tensor lines, int64_t rows) {
  lines.shape[1] /= rows;
  lines.shape.insert(1, rows);
  lines.strides.insert(1, lines.strides[1] * lines.shape[2]);
  return lines;
}

// Like `model`, but with lines of another size, each of which is contiguous.
Tensor empty_lines(const Tensor& model, int64_t parts, int64_t entries) {
  Dims shape = model.shape;
  shape[0] = parts;
  shape[1] = entries;
  Dims order;
  for (int axis = 2; axis < shape.size(); ++axis) order.push_back(axis);
  order.push_back(0);
  order.push_back(1);
  return empty(shape, DType::kFloat32, backend(), order);
}

void run_fourier(CpuBackend& device, const family::Fourier& call) {
  const int64_t length = call.length;
  if (length <= kLongestInOnePiece) return Transformer(call).run();
  auto rows = static_cast<int64_t>(std::sqrt(length));
  while (length % rows != 0) --rows;
  const int64_t columns = length / rows;

  Tensor x = call.x;
  if (x.shape[1] < length) {
    x = empty_lines(x, x.shape[0], length);
    device.fill(x, 0);
    device.copy(view::narrow(x, 1, 0, call.x->shape[1]), call.x);
  }
  const Tensor halfway = as_matrices(empty_lines(x, 2, length), rows);
  Transformer({halfway, as_matrices(x, rows), rows, call.inverse}, columns).run();

  const int64_t kept = call.out->shape[1];
  const int64_t kept_columns = divide_up(kept, rows);
  const bool fits = kept == kept_columns * rows;
  const Tensor out = fits ? *call.out : empty_lines(x, call.out->shape[0], kept_columns * rows);
  Transformer({as_matrices(out, kept_columns), view::swap_axes(halfway, 1, 2), columns,
               call.inverse, call.scale})
      .run();
  if (!fits) device.copy(call.out, view::narrow(out, 1, 0, kept));
}

// Short lines are left to one matrix product. The stages often cancel a silent frame to an exact
// 0 + 0i, which is a NaN to exported vocoders, as they take the phase as atan(imaginary / real).
bool has_method(CpuBackend& /*device*/, const family::Fourier& call) {
  if (call.length <= kLongestAsProduct) return false;
  return call.length <= kLongestInOnePiece ||
         (has_small_factors(call.length) && call.x->rank() < kMaxRank);
}

const Registration<run_fourier> kFourierKernel({.accepts = has_method});

}  // namespace
}  // namespace tn::cpu
