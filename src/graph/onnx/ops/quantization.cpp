#include "graph/onnx/ops/quantization.h"

#include "graph/layers.h"
#include "graph/onnx/ops/convolution.h"
#include "graph/onnx/proto.h"

namespace tn::graph::onnx {

Array dequantize(const Array& x, const Array& scale, const Array& zero) {
  const Array real = cast(x, DType::kFloat32);
  return (zero.defined() ? real - cast(zero, DType::kFloat32) : real) * widened(scale);
}

namespace {

// `steps` is a real number over its scale.
Array to_integers(const Array& steps, const Array& zero, DType dtype) {
  require(kind_of(dtype) == NumberKind::kInteger, "it cannot quantise to ", dtype);
  Array whole = op<"round">(size_of(dtype) > 2 ? cast(steps, DType::kFloat64) : widened(steps));
  if (zero.defined()) whole = whole + cast(zero, whole.dtype());
  return cast(op<"clip">(whole, traits(dtype).lowest, traits(dtype).highest), dtype);
}

// With the scale at that input, and the zero point at the next.
Array quantize(const Call& call, const Array& x, size_t scale, DType otherwise) {
  const Array& zero = call.optional(scale + 1);
  return to_integers(x / widened(call[scale]), zero, zero.defined() ? zero.dtype() : otherwise);
}

// The input there, with the scale and the zero point that follow it.
Array real_input(const Call& call, size_t input) {
  return dequantize(call[input], call[input + 1], call.optional(input + 2));
}

// A scale or a zero point for a whole array, or for each entry of one axis.
Array lined_up(const Array& setting, int64_t axis, int rank) {
  if (!setting.defined() || (setting.rank() > 1 && setting.size() > 1)) return setting;
  return setting.size() == 1 ? reshape(setting, {}) : along_axis(setting, axis, rank);
}

// The same, or for each block of an axis, as the call's attributes say.
Array setting_for(const Call& call, size_t input) {
  const Array& x = call[0];
  const int64_t axis = call.integer("axis", 1);
  const int64_t block = call.integer("block_size", 0);
  if (block <= 0 || !call.has_input(input)) return lined_up(call.optional(input), axis, x.rank());
  const Array places = op<"floor_divide">(positions(x.size(axis), x.device()), block);
  return op<"take">(call[input], places, axis);
}

Array quantize_linear(const Call& call) {
  const Array zero = setting_for(call, 2);
  DType dtype = zero.defined() ? zero.dtype() : DType::kUint8;
  if (call.integer("output_dtype", 0) != 0) dtype = dtype_of(call.integer("output_dtype"));
  const int64_t precision = call.integer("precision", 0);
  const DType real = precision != 0 ? dtype_of(precision) : call[1].dtype();
  return to_integers(cast(call[0], real) / cast(setting_for(call, 1), real), zero, dtype);
}

Array dequantize_linear(const Call& call) {
  const int64_t type = call.integer("output_dtype", 0);
  return cast(dequantize(call[0], setting_for(call, 1), setting_for(call, 2)),
              type != 0 ? dtype_of(type) : call[1].dtype());
}

// The uint8 values, their scale and their zero point, for a range that holds x and 0.
Arrays quantize_dynamically(const Array& x) {
  const Array one = scalar_of(1, DType::kFloat32);
  if (x.size() == 0) return {cast(x, DType::kUint8), one, scalar_of(0, DType::kUint8)};
  const Array low = op<"minimum">(op<"min">(x), 0);
  const Array span = op<"maximum">(op<"max">(x), 0) - low;
  const Array scale = where(op<"equal">(span, 0), one, span / UINT8_MAX);
  const Array zero = to_integers(-low / scale, {}, DType::kUint8);
  return {to_integers(x / scale, zero, DType::kUint8), scale, zero};
}

Array real_product(const Array& a, const Array& a_scale, const Array& a_zero, const Array& b,
                   const Array& b_scale, const Array& b_zero, const Array& bias) {
  const Array sums = cast(op<"integer_matmul">(a, b, a_zero, b_zero), DType::kFloat32);
  const Array y = sums * (widened(lined_up(a_scale, 0, 2)) * widened(lined_up(b_scale, 0, 1)));
  return bias.defined() ? y + bias : y;
}

// float64 holds every such sum exactly.
Array integer_convolution(const Call& call, const Array& x, const Array& x_zero,
                          const Array& weight, const Array& weight_zero, const Array& bias) {
  const auto centred = [](const Array& values, const Array& zero) {
    const Array real = cast(values, DType::kFloat64);
    return zero.defined() ? real - cast(lined_up(zero, 0, values.rank()), DType::kFloat64) : real;
  };
  return op<"round">(convolve(call, centred(x, x_zero), centred(weight, weight_zero),
                              cast(bias, DType::kFloat64)));
}

Array quantized_convolution(const Call& call) {
  const Array sums =
      integer_convolution(call, call[0], call[2], call[3], call[5], call.optional(8));
  const Array scale = lined_up(call[1], 0, 1) * lined_up(call[4], 1, sums.rank());
  return quantize(call, cast(sums, DType::kFloat32) * scale, 6, call[0].dtype());
}

Array quantized_gemm(const Call& call) {
  const auto turned = [&](const char* flag, const Array& x) {
    return call.flag(flag) ? swap_axes(x, 0, 1) : x;
  };
  Array sums = op<"integer_matmul">(turned("transA", call[0]), turned("transB", call[3]),
                                    call.optional(2), call.optional(5));
  if (call.has_input(6)) sums = sums + call[6];
  const Array y = cast(sums, DType::kFloat32) * (call[1] * call[4] * call.real("alpha", 1));
  return call.has_input(7) ? quantize(call, y, 7, call[0].dtype()) : y;
}

Array quantized_global_average(const Call& call) {
  const Array x = real_input(call, 0);
  const Dims axes =
      call.flag("channels_last") ? axes_between(1, x.rank() - 1) : axes_between(2, x.rank());
  return quantize(call, op<"mean">(x, axes, true), 3, call[0].dtype());
}

Array quantized_concatenation(const Call& call) {
  Arrays parts;
  for (size_t input = 2; input < call.input_count(); input += 3) {
    parts.push_back(real_input(call, input));
  }
  return quantize(call, op<"concatenate">(parts, call.integer("axis")), 0, call[2].dtype());
}

// The fields of `bits` bits in each row of bytes, the lowest first.
Array unpack_rows(const Array& bytes, int64_t rows, int64_t bits) {
  IntList shifts;
  for (int64_t shift = 0; shift < 8; shift += bits) shifts.push_back(shift);
  const Array shifted =
      op<"right_shift">(reshape(bytes, {rows, -1, 1}), vector_of(shifts, DType::kUint8));
  return reshape(op<"bitwise_and">(shifted, (1 << bits) - 1), {rows, -1});
}

Array matmul_n_bits(const Call& call) {
  const int64_t bits = call.integer("bits", 4);
  const int64_t rows = call.integer("N");
  const int64_t block = call.integer("block_size");
  if ((bits != 2 && bits != 4 && bits != 8) || call.has_input(4)) {
    fail(ErrorKind::kUnsupported, "Tenon takes only 2, 4 or 8 bits, and no group indices");
  }
  const Array scales = reshape(call[2], {rows, -1, 1});
  const int64_t blocks = scales.size(1);
  Array zero = scalar_of(1 << (bits - 1), DType::kUint8);
  if (call.has_input(3)) {
    const bool is_packed = call[3].dtype() == DType::kUint8;
    zero = is_packed ? slice_axis(unpack_rows(call[3], rows, bits), 1, 0, blocks) : call[3];
    zero = reshape(zero, scales.shape());
  }
  const Array real =
      dequantize(reshape(unpack_rows(call[1], rows, bits), {rows, blocks, block}), scales, zero);
  const Array weight = slice_axis(reshape(real, {rows, -1}), 1, 0, call.integer("K"));
  return biased_product(call[0], swap_axes(cast(weight, call[0].dtype()), 0, 1), call.optional(5));
}

const OperatorDefinitions kQuantization("", [](Operators& onnx) {
  onnx.define("QuantizeLinear", quantize_linear);
  onnx.define("DequantizeLinear", dequantize_linear);
  onnx.define("DynamicQuantizeLinear",
              [](const Call& call) { return quantize_dynamically(call[0]); });
  onnx.define("MatMulInteger", [](const Call& call) {
    return op<"integer_matmul">(call[0], call[1], call.optional(2), call.optional(3));
  });
  onnx.define("ConvInteger", [](const Call& call) {
    return cast(integer_convolution(call, call[0], call.optional(2), call[1], call.optional(3), {}),
                DType::kInt32);
  });
  onnx.define("QLinearConv", quantized_convolution);
  onnx.define("QLinearMatMul", [](const Call& call) {
    const Array y = real_product(call[0], call[1], call[2], call[3], call[4], call[5], {});
    return quantize(call, y, 6, call[0].dtype());
  });
});

const OperatorDefinitions kVendorQuantization("com.microsoft", [](Operators& vendor) {
  vendor.define("QuantizeLinear", quantize_linear);
  vendor.define("DequantizeLinear", dequantize_linear);
  vendor.define("QGemm", quantized_gemm);
  vendor.define("QLinearGlobalAveragePool", quantized_global_average);
  vendor.define("QLinearConcat", quantized_concatenation);
  vendor.define("MatMulNBits", matmul_n_bits);
  vendor.define("MatMulIntegerToFloat", [](const Call& call) {
    return cast(real_product(call[0], call[2], call.optional(4), call[1], call[3], call.optional(5),
                             call.optional(6)),
                call[2].dtype());
  });
  vendor.define("DynamicQuantizeMatMul", [](const Call& call) {
    const Arrays a = quantize_dynamically(call[0]);
    return real_product(a[0], a[1], a[2], call[1], call[2], call.optional(3), call.optional(4));
  });
  vendor.define("QLinearAdd", [](const Call& call) {
    return quantize(call, real_input(call, 0) + real_input(call, 3), 6, call[0].dtype());
  });
  vendor.define("QLinearMul", [](const Call& call) {
    return quantize(call, real_input(call, 0) * real_input(call, 3), 6, call[0].dtype());
  });
  vendor.define("QLinearSigmoid", [](const Call& call) {
    return quantize(call, op<"sigmoid">(real_input(call, 0)), 3, call[0].dtype());
  });
  vendor.define("QLinearLeakyRelu", [](const Call& call) {
    const Array y = op<"leaky_relu">(real_input(call, 0), call.real("alpha", 0.01F));
    return quantize(call, y, 3, call[0].dtype());
  });
});

}  // namespace
}  // namespace tn::graph::onnx
