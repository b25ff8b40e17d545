// Fourier transforms, with NumPy's conventions. They compute in float32.
#include <cmath>

#include "array/compute.h"
#include "array/families/fourier.h"
#include "array/view.h"
#include "autograd/composite.h"
#include "autograd/conversions.h"
#include "dispatch/registry.h"
#include "ops/core/creation.h"
#include "ops/core/pointwise.h"
#include "ops/core/shapes.h"
#include "ops/indexing/along_axis.h"
#include "ops/indexing/padding.h"
#include "ops/indexing/slicing.h"
#include "ops/signal/dft.h"

namespace tn {
namespace {

using Length = std::optional<int64_t>;

// Cuts or pads an axis to `length`, transforms and scales it, and cuts or pads it to `kept`.
struct Transform {
  int axis;
  int64_t length;
  bool inverse;
  double scale;
  int64_t kept = length;
  bool drops_imaginary = false;
};

// The first `count` entries of an axis of x as (parts, count, the other axes...). A real x has one
// part. The view is for a rank below the limit.
Tensor as_planes(const Tensor& x, int axis, int64_t count) {
  const Tensor parts = is_complex(x.dtype) ? view::as_real(x) : view::insert_axis(x, x.rank());
  Dims order = row_major_order(x.rank());
  order.erase(axis);
  order.insert(0, axis);
  order.insert(0, x.rank());
  return view::narrow(view::permute(parts, order), 1, 0, count);
}

Tensor transformed(const Tensor& x, const Transform& plan) {
  Backend& backend = x.backend();
  Dims shape = x.shape;
  shape[plan.axis] = plan.kept;
  Tensor result = empty(shape, plan.drops_imaginary ? DType::kFloat32 : DType::kComplex64, backend);
  if (result.size() == 0) return result;

  const Tensor given = as_planes(x, plan.axis, std::min(x.shape[plan.axis], plan.length));
  if (plan.kept > plan.length) backend.fill(result, 0);
  const Tensor wanted = as_planes(result, plan.axis, std::min(plan.kept, plan.length));
  if (backend.offers(family::Fourier{wanted, given, plan.length, plan.inverse})) {
    backend.run(family::Fourier{wanted, cast(given, DType::kFloat32), plan.length, plan.inverse,
                                plan.scale});
    return result;
  }

  Dims whole = given.shape;
  whole[0] = 2;
  whole[1] = plan.length;
  const auto corner = [](const Tensor& planes, const Tensor& model) {
    return view::narrow(view::narrow(planes, 0, 0, model.shape[0]), 1, 0, model.shape[1]);
  };
  Tensor planes = empty(whole, DType::kFloat32, backend);
  if (given.shape != whole) backend.fill(planes, 0);
  backend.copy(corner(planes, given), given);

  planes = dft(reshaped(planes, {2, plan.length, result.size() / plan.kept}), plan.inverse);
  if (plan.scale != 1) planes = planes * plan.scale;
  backend.copy(wanted, corner(reshaped(planes, whole), wanted));
  return result;
}

// The gradient is the adjoint: the same steps backward, with the other sign.
Value transform(const Value& x, const Transform& plan) {
  require(x.rank() < kMaxRank, "x has rank ", x.rank(), ", but the limit here is ", kMaxRank - 1);
  Transform adjoint = plan;
  adjoint.inverse = !plan.inverse;
  adjoint.kept = x.shape[plan.axis];
  adjoint.drops_imaginary = !is_complex(x.dtype);
  return record_linear(transformed(x, plan), x,
                       [adjoint](const Value& grad) { return transform(grad, adjoint); });
}

Transform plan_for(int axis, int64_t length, bool inverse, std::string_view norm) {
  require(length >= 1 && length <= kLongestDft, "the transform's length is ", length,
          ", but it must be from 1 to 2^29");
  require(norm == "backward" || norm == "ortho" || norm == "forward", "norm is \"", norm,
          "\", but it must be backward, ortho or forward");
  const double whole = 1 / static_cast<double>(length);
  if (norm == "ortho") return {axis, length, inverse, std::sqrt(whole)};
  return {axis, length, inverse, inverse == (norm == "backward") ? whole : 1};
}

template <bool kInverse>
Value fft(const Value& x, Length n, int64_t given_axis, std::string_view norm) {
  const int axis = to_axis(given_axis, x.rank());
  return transform(x, plan_for(axis, n.value_or(x.shape[axis]), kInverse, norm));
}

Value rfft(const Value& x, Length n, int64_t given_axis, std::string_view norm) {
  const int axis = to_axis(given_axis, x.rank());
  Transform plan = plan_for(axis, n.value_or(x.shape[axis]), false, norm);
  plan.kept = plan.length / 2 + 1;
  return transform(x, plan);
}

// A frequency's mirror image adds as much to the real part as it does itself, so it counts twice.
Value irfft(const Value& x, Length n, int64_t given_axis, std::string_view norm) {
  const int axis = to_axis(given_axis, x.rank());
  Transform plan = plan_for(axis, n.value_or(2 * (x.shape[axis] - 1)), true, norm);
  plan.drops_imaginary = true;
  const int64_t count = std::min(x.shape[axis], plan.length / 2 + 1);
  Dims shape(x.rank(), 1);
  shape[axis] = count;
  const Tensor weights =
      full(shape, 1, is_complex(x.dtype) ? x.dtype : DType::kFloat32, x.backend());
  const int64_t mirrored = std::min(count - 1, (plan.length - 1) / 2);
  if (mirrored > 0) x.backend().fill(view::narrow(weights, axis, 1, mirrored), 2);
  return transform(narrow(x, axis, 0, count) * weights, plan);
}

template <bool kInverse>
Value fft2(const Value& x, std::optional<Ints> sizes, std::optional<Ints> given_axes,
           std::string_view norm) {
  constexpr int64_t kLastTwo[] = {-2, -1};
  const Ints axes = given_axes.value_or(kLastTwo);
  require(x.rank() >= 2, "needs at least two axes, but x is ", x.shape);
  require(axes.size() == 2, "axes ", axes, " must name two axes");
  to_axis_mask(axes, x.rank());
  if (sizes) require(sizes->size() == 2, "sizes ", *sizes, " must hold two sizes");
  const auto along = [&](const Value& signal, int i) {
    return fft<kInverse>(signal, sizes ? Length((*sizes)[i]) : std::nullopt, axes[i], norm);
  };
  return along(along(x, 1), 0);
}

// Adds each of (..., frames, length) to the samples that it came from.
Value overlap_add(const Value& frames, int64_t time, int64_t hop) {
  Backend& backend = frames.backend();
  const int axis = frames.rank() - 2;
  const Tensor starts = sequence(frames.shape[axis], 0, hop, DType::kInt64, backend);
  const Tensor places = view::insert_axis(starts, 1) + positions(frames.shape.back(), backend);
  const Dims flat = with_size(Dims(Ints(frames.shape).first(axis + 1)), axis, places.size());
  const Target zeros = Target::scratch(full(with_size(flat, axis, time), 0, frames.dtype, backend));
  return scatter_along(zeros, along_axis(places, axis, axis + 1), reshape_to(frames, flat), axis,
                       true);
}

// (..., time) as (..., frames, length). The frames overlap in memory, so they are only read.
Value frames_of(const Value& signal, int64_t length, int64_t given_hop) {
  require(signal.rank() < kMaxRank, "x has rank ", signal.rank(), ", but the limit here is ",
          kMaxRank - 2);
  const int64_t time = signal.shape.back();
  const int64_t hop = std::min(given_hop, time);
  Tensor frames = signal;
  frames.shape.back() = 1 + (time - length) / hop;
  frames.shape.push_back(length);
  check_shape(frames.shape);
  frames.strides.push_back(signal.strides.back());
  frames.strides[signal.rank() - 1] *= hop;
  return record_linear(std::move(frames), signal,
                       [time, hop](const Value& grad) { return overlap_add(grad, time, hop); });
}

Value stft(const Value& x, int64_t n_fft, Length hop_length, const Value& window, bool center,
           bool normalized) {
  require(x.rank() >= 1, "needs x of (..., time), but x is ", x.shape);
  require(n_fft >= 1 && n_fft <= kLongestDft, "n_fft is ", n_fft,
          ", but it must be from 1 to 2^29");
  const int64_t hop = hop_length.value_or(std::max<int64_t>(n_fft / 4, 1));
  require(hop >= 1, "hop_length is ", hop, ", but it must be at least 1");
  require(!window.defined() || (window.rank() == 1 && window.size() >= 1 && window.size() <= n_fft),
          "window is ", window.shape, ", but it must be a vector of 1 to n_fft = ", n_fft);
  const int64_t margin = center ? n_fft / 2 : 0;
  const int64_t shortest = center ? margin + 1 : n_fft;
  require(x.shape.back() >= shortest, "x is ", x.shape, ", but n_fft = ", n_fft, " needs at least ",
          shortest, " samples", center ? " to reflect" : "");

  return saving_narrow({x, window}, [=](Values inputs) {
    const Value signal =
        pad(astype(inputs[0], DType::kFloat32), Dims{margin}, Dims{margin}, "reflect");
    Value frames = frames_of(signal, n_fft, hop);
    if (inputs[1].defined()) {
      const int64_t spare = n_fft - inputs[1].size();
      const Value whole =
          pad_with(astype(inputs[1], DType::kFloat32), 0, spare / 2, spare - spare / 2, 0);
      frames = frames * whole;
    }
    const Value spectra = rfft(frames, n_fft, -1, normalized ? "ortho" : "backward");
    return swap_axes(spectra, spectra.rank() - 2, spectra.rank() - 1);
  });
}

const OpDefinitions kFourierOps([](Registry& registry) {
  constexpr uint32_t kFlags = kDifferentiable | kTakesComplex;
  registry.define("fft(x, n=none, axis=-1, norm=backward)", fft<false>, kFlags,
                  "The complex64 Fourier transform of an axis, which is first cut or padded to n. "
                  "norm names the direction that divides by n, or is ortho to share that.");
  registry.define("ifft(x, n=none, axis=-1, norm=backward)", fft<true>, kFlags,
                  "The inverse of fft.");
  registry.define("rfft(x, n=none, axis=-1, norm=backward)", rfft, kDifferentiable,
                  "The first n / 2 + 1 frequencies of fft, which determine the rest for real x.");
  registry.define("irfft(x, n=none, axis=-1, norm=backward)", irfft, kFlags,
                  "The inverse of rfft: n float32 values, by default 2 * (frequencies - 1).");
  registry.define("fft2(x, sizes=none, axes=none, norm=backward)", fft2<false>, kFlags,
                  "fft along two axes, by default the last.");
  registry.define("ifft2(x, sizes=none, axes=none, norm=backward)", fft2<true>, kFlags,
                  "The inverse of fft2.");
  registry.define(
      "stft(x, n_fft, hop_length=none, window=none, center=true, normalized=false)", stft,
      kDifferentiable,
      "rfft of windowed frames of x's last axis, by default n_fft / 4 apart, as (..., frequencies, "
      "frames). center first extends each end by n_fft / 2 reflected samples.");
});

}  // namespace
}  // namespace tn
