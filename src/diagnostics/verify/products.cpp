// Verifies matrix products and convolutions. The CPU works in float64, and a second run on the
// inputs' magnitudes tells how much each result may have lost to cancellation.
#include "array/compute.h"
#include "array/families/convolve.h"
#include "array/families/map.h"
#include "array/families/matmul.h"
#include "diagnostics/verify/cross_check.h"
#include "diagnostics/verify/verify.h"
#include "math/pointwise.h"

namespace tn::verify {
namespace {

Tolerance of_products(DType dtype, int64_t count, const Sizes& total) {
  // Each of two factors may be cut to 11 bits.
  constexpr double kTf32Error = 0x1p-9;
  Tolerance tolerance = of_sums(dtype, count, total);
  if (compute_type(dtype) == DType::kFloat32 && is_on(Switch::kTf32)) {
    tolerance.absolute = tolerance.absolute + total * kTf32Error;
  }
  return tolerance;
}

// With TF32, cuDNN may use transforms that spread an element's error over its neighbours, so the
// largest total stands for every one. Without, that total only excuses a call with an infinite
// input, which one side may multiply by padding that the other skips.
Tolerance of_convolution(DType dtype, int64_t count, const Tensor& totals) {
  const Sizes largest = Sizes(totals).reduced(Reduction::kMax);
  return of_products(dtype, count, is_on(Switch::kTf32) ? largest : Sizes(totals) + largest * 0);
}

// An epilogue on the CPU. The activation is applied apart from the sums, so that their error can be
// followed through it.
class MirroredEpilogue {
 public:
  MirroredEpilogue(CrossCheck& check, const Epilogue& epilogue)
      : check_(check),
        bias_(check.input("bias", epilogue.bias)),
        residual_(check.input("residual", epilogue.residual)),
        scale_(check.input("scale", epilogue.scale)),
        shift_(check.input("shift", epilogue.shift)),
        bias_sizes_(bias_),
        residual_sizes_(residual_),
        scale_sizes_(scale_),
        shift_sizes_(shift_),
        activation_(epilogue.activation) {}

  Epilogue terms() const { return {bias_, residual_, Epilogue::kNoActivation, scale_, shift_}; }
  Epilogue sizes() const {
    return {bias_sizes_.tensor(), residual_sizes_.tensor(), Epilogue::kNoActivation,
            scale_sizes_.tensor(), shift_sizes_.tensor()};
  }

  // `sums` is what the CPU made with terms(), and `tolerance` bounds the device's error in those.
  void expect_near(const char* name, const Tensor& actual, const Tensor& sums,
                   const Tolerance& tolerance) const {
    if (activation_ == Epilogue::kNoActivation) {
      return check_.expect_near(name, actual, cast(sums, widened(actual.dtype)), tolerance);
    }
    const Tensor expected = mapped(activation_, {{&sums}});
    Tolerance after = of_formula({activation_, math::kValuePart}, compute_type(actual.dtype), {});
    if (is_floating(sums.dtype)) {
      const Sizes error = allowance(tolerance, sums);
      after.absolute = after.absolute + error;
      for (const int shift : {math::kNumberOf<math::Add>, math::kNumberOf<math::Subtract>}) {
        const Tensor shifted = mapped(shift, {{&sums}, {&error.tensor()}});
        after.absolute = after.absolute + distance(mapped(activation_, {{&shifted}}), expected);
      }
    }
    check_.expect_near(name, actual, cast(expected, widened(actual.dtype)), after);
  }

 private:
  static Tensor mapped(int op, const MapInputs& inputs) {
    Tensor out = empty_like(*inputs[0].tensor);
    cpu().run(family::Map{{op, math::kValuePart}, out.dtype, out, inputs});
    return out;
  }

  const CrossCheck& check_;
  Tensor bias_;
  Tensor residual_;
  Tensor scale_;
  Tensor shift_;
  Sizes bias_sizes_;
  Sizes residual_sizes_;
  Sizes scale_sizes_;
  Sizes shift_sizes_;
  int activation_;
};

constexpr DType kExact = DType::kFloat64;

Tensor check_matmul(Backend& device, const family::Matmul& call) {
  CrossCheck check(device, "a matrix product");
  const Tensor a = check.input("a", call.a);
  const Tensor b = check.input("b", call.b);
  const MirroredEpilogue epilogue(check, call.epilogue);
  Tensor y = device.run(call);
  const Sizes total(
      cpu().run(family::Matmul{magnitudes(a), magnitudes(b), kExact, epilogue.sizes()}));
  const DType wide = widened(compute_type(call.dtype));
  epilogue.expect_near(kResult, y, cpu().run(family::Matmul{a, b, wide, epilogue.terms()}),
                       of_products(y.dtype, a.shape.back(), total));
  return y;
}

Tensor check_convolve(Backend& device, const family::Convolve& call) {
  CrossCheck check(device, "a convolution");
  const Tensor x = check.input("x", call.x);
  const Tensor weight = check.input("weight", call.weight);
  const MirroredEpilogue epilogue(check, call.epilogue);
  Tensor y = device.run(call);
  const Tensor totals = cpu().run(family::Convolve{magnitudes(x), magnitudes(weight), call.window,
                                                   call.y_shape, kExact, epilogue.sizes()});
  const Tensor sums =
      cpu().run(family::Convolve{x, weight, call.window, call.y_shape, kExact, epilogue.terms()});
  epilogue.expect_near(kResult, y, sums,
                       of_convolution(y.dtype, weight.size() / weight.shape[0], totals));
  return y;
}

Tensor check_convolve_grad_x(Backend& device, const family::ConvolveGradX& call) {
  CrossCheck check(device, "a convolution");
  const Tensor grad = check.input("grad", call.grad);
  const Tensor weight = check.input("weight", call.weight);
  const MirroredEpilogue epilogue(check, call.epilogue);
  Tensor result = device.run(call);
  const Tensor totals = cpu().run(family::ConvolveGradX{
      magnitudes(grad), magnitudes(weight), call.window, call.x_shape, kExact, epilogue.sizes()});
  const Tensor sums = cpu().run(
      family::ConvolveGradX{grad, weight, call.window, call.x_shape, kExact, epilogue.terms()});
  epilogue.expect_near(kGradientOfX, result, sums,
                       of_convolution(result.dtype, weight.size() / call.x_shape[1], totals));
  return result;
}

Tensor check_convolve_grad_weight(Backend& device, const family::ConvolveGradWeight& call) {
  CrossCheck check(device, "a convolution");
  const Tensor grad = check.input("grad", call.grad);
  const Tensor x = check.input("x", call.x);
  Tensor result = device.run(call);
  const Tensor totals = cpu().run(
      family::ConvolveGradWeight{magnitudes(grad), magnitudes(x), call.window, call.weight_shape});
  const Tensor sums =
      cpu().run(family::ConvolveGradWeight{grad, x, call.window, call.weight_shape, kExact});
  check.expect_near("the gradient of weight", result, sums,
                    of_convolution(result.dtype, grad.size() / grad.shape[1], totals));
  return result;
}

const OwnCheck kMatmulCheck(check_matmul);
const OwnCheck kConvolveCheck(check_convolve);
const OwnCheck kConvolveGradXCheck(check_convolve_grad_x);
const OwnCheck kConvolveGradWeightCheck(check_convolve_grad_weight);

}  // namespace
}  // namespace tn::verify
