// Fourier transforms, their windows, and the mel scale.
#include <cmath>
#include <numbers>

#include "graph/onnx/proto.h"
#include "graph/operator.h"

namespace tn::graph::onnx {
namespace {

// ONNX keeps a real part, and perhaps an imaginary one, along a last axis.
Array from_parts(const Array& parts) {
  require(parts.rank() >= 2 && (parts.size(-1) == 1 || parts.size(-1) == 2),
          "a signal needs a last axis of 1 or 2, but it is ", parts.shape());
  const Array single = cast(parts, DType::kFloat32);
  return parts.size(-1) == 1 ? select(single, -1, 0) : op<"view_as_complex">(single);
}

Array spectrum_of(const Array& signal, int64_t length, int axis, bool is_one_sided, DType dtype) {
  const Array whole = op<"fft">(signal, length, axis);
  return cast(op<"view_as_real">(is_one_sided ? slice_axis(whole, axis, 0, length / 2 + 1) : whole),
              dtype);
}

Array dft(const Call& call) {
  const DType dtype = call[0].dtype();
  const Array signal = from_parts(call[0]);
  const int64_t named =
      call.version() < 20 ? call.integer("axis", 1) : (call.has_input(2) ? call[2].integer() : -2);
  const int axis = to_axis(named, call[0].rank());
  require(axis < signal.rank(), "the last axis holds the parts, and cannot be transformed");
  const bool is_inverse = call.flag("inverse");
  const bool is_one_sided = call.flag("onesided");
  const int64_t usual =
      is_inverse && is_one_sided ? 2 * (signal.size(axis) - 1) : signal.size(axis);
  const int64_t length = call.has_input(1) ? call[1].integer() : usual;
  if (!is_inverse) return spectrum_of(signal, length, axis, is_one_sided, dtype);
  return cast(is_one_sided ? unsqueeze(op<"irfft">(signal, length, axis), -1)
                           : op<"view_as_real">(op<"ifft">(signal, length, axis)),
              dtype);
}

Array stft(const Call& call) {
  // PyTorch exports a real signal without its last axis.
  const Array signal = from_parts(call[0].rank() == 2 ? unsqueeze(call[0], 2) : call[0]);
  const Array& window = call.optional(2);
  const int64_t samples = signal.size(-1);
  const int64_t hop = call[1].integer();
  const int64_t length =
      call.has_input(3) ? call[3].integer() : (window.defined() ? window.size() : samples);
  require(hop >= 1 && length >= 1 && length <= samples, "frames of ", length, " samples, ", hop,
          " apart, cannot be cut from a signal of ", samples);
  require(!window.defined() || window.shape() == Dims{length}, "the window does not have the ",
          length, " samples of a frame");
  const Array starts = op<"arange">(0, samples - length + 1, hop, DType::kInt64, signal.device());
  Array frames = op<"take">(signal, unsqueeze(starts, 1) + positions(length, signal.device()), -1);
  if (window.defined()) frames = frames * cast(window, DType::kFloat32);
  return spectrum_of(frames, length, frames.rank() - 1, call.flag("onesided", true),
                     call[0].dtype());
}

Array counting(const Call& call, int64_t count) {
  require(count >= 0, "a size is ", count, ", but cannot be negative");
  return op<"arange">(0, count, 1, DType::kFloat64, call.device_for(count));
}

DType output_dtype(const Call& call) { return dtype_of(call.integer("output_datatype", 1)); }

// constant - first cos(angle) + second cos(2 angle), over one turn.
Array cosine_window(const Call& call, double constant, double first, double second) {
  const int64_t size = call[0].integer();
  const Array steps = counting(call, size);
  const auto period = static_cast<double>(call.flag("periodic", true) ? size : size - 1);
  const Array angles = steps * (2 * std::numbers::pi / period);
  return cast(constant - op<"cos">(angles) * first + op<"cos">(angles * 2) * second,
              output_dtype(call));
}

Array hamming_window(const Call& call) {
  if (call.version() < 29) return cosine_window(call, 25.0 / 46, 21.0 / 46, 0);
  return cosine_window(call, call.real("alpha", 0.54), call.real("beta", 0.46), 0);
}

// Each band is a triangle whose corners are whole frequency bins, evenly spaced in mels.
Array mel_weight_matrix(const Call& call) {
  const int64_t bands = call[0].integer();
  const int64_t length = call[1].integer();
  const double rate = call[2].real();
  require(bands >= 0 && bands < kMaxElements && length >= 0 && rate > 0, "there cannot be ", bands,
          " bands for a transform of ", length, " at a rate of ", rate);
  constexpr double kKneeInHertz = 700;
  const double low = std::log1p(call[3].real() / kKneeInHertz);
  const double high = std::log1p(call[4].real() / kKneeInHertz);
  const Array mels =
      counting(call, bands + 2) * ((high - low) / static_cast<double>(bands + 2)) + low;
  const Array corners =
      op<"floor">(op<"expm1">(mels) * (kKneeInHertz * (static_cast<double>(length) + 1)) / rate);
  const Array left = slice_axis(corners, 0, 0, bands);
  const Array peak = slice_axis(corners, 0, 1, bands + 1);
  const Array right = slice_axis(corners, 0, 2, bands + 2);
  const Array bins = unsqueeze(counting(call, length / 2 + 1), 1);
  const Array slopes =
      where(bins < peak, (bins - left) / (peak - left), (right - bins) / (right - peak));
  return cast(where(op<"equal">(bins, peak), 1, op<"relu">(slopes)), output_dtype(call));
}

const OperatorDefinitions kSignals("", [](Operators& onnx) {
  onnx.define("DFT", dft);
  onnx.define("STFT", stft);
  onnx.define("HannWindow", [](const Call& call) { return cosine_window(call, 0.5, 0.5, 0); });
  onnx.define("HammingWindow", hamming_window);
  onnx.define("BlackmanWindow",
              [](const Call& call) { return cosine_window(call, 0.42, 0.5, 0.08); });
  onnx.define("MelWeightMatrix", mel_weight_matrix);
});

}  // namespace
}  // namespace tn::graph::onnx
