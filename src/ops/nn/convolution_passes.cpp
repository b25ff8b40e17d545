#include "ops/nn/convolution_passes.h"

#include "array/compute.h"
#include "array/families/convolve.h"
#include "array/view.h"
#include "autograd/conversions.h"
#include "autograd/record.h"
#include "ops/core/shapes.h"

namespace tn {
namespace {

Dims channel_shape(const Dims& images) { return with_size(Dims(images.size(), 1), 1, images[1]); }

// What a pass gives when it has nothing to sum.
Tensor bias_alone(const Tensor& bias, const Dims& shape, DType dtype, Backend& backend) {
  if (!bias.defined()) return full(shape, 0, dtype, backend);
  return view::broadcast(reshaped(cast(bias, dtype), channel_shape(shape)), shape);
}

Value bias_gradient(const Value& grad) {
  return reshape_to(unbroadcast(grad, channel_shape(grad.shape)), {grad.shape[1]});
}

}  // namespace

Value convolve(const Value& x, const Value& weight, const Value& bias, const Window& window,
               const Dims& y_shape, DType dtype) {
  Tensor y = x.size() == 0 || weight.size() == 0
                 ? bias_alone(bias, y_shape, dtype, x.backend())
                 : x.backend().run(family::Convolve{x, weight, window, y_shape, dtype, {bias}});
  const auto backward = [window](Backward& back) {
    const Value& grad = back.grad;
    if (back.needs(2)) back.set(2, bias_gradient(grad));
    if (back.needs(1)) {
      back.set(1, correlate(grad, back.input(0), window, back.shape_of(1), grad.dtype));
    }
    if (back.needs(0)) {
      back.set(0, spread(grad, back.input(1), {}, window, back.shape_of(0), grad.dtype));
    }
  };
  return record(std::move(y), {saved(x, weight.tracked()), saved(weight, x.tracked()), bias},
                backward);
}

Value spread(const Value& y, const Value& weight, const Value& bias, const Window& window,
             const Dims& x_shape, DType dtype) {
  Tensor x =
      y.size() == 0 || weight.size() == 0
          ? bias_alone(bias, x_shape, dtype, y.backend())
          : y.backend().run(family::ConvolveGradX{y, weight, window, x_shape, dtype, {bias}});
  const auto backward = [window](Backward& back) {
    const Value& grad = back.grad;
    if (back.needs(2)) back.set(2, bias_gradient(grad));
    if (back.needs(1)) {
      back.set(1, correlate(back.input(0), grad, window, back.shape_of(1), grad.dtype));
    }
    if (back.needs(0)) {
      back.set(0, convolve(grad, back.input(1), {}, window, back.shape_of(0), grad.dtype));
    }
  };
  return record(std::move(x), {saved(y, weight.tracked()), saved(weight, y.tracked()), bias},
                backward);
}

Value correlate(const Value& y, const Value& x, const Window& window, const Dims& weight_shape,
                DType dtype) {
  Tensor weight =
      y.size() == 0 || x.size() == 0
          ? full(weight_shape, 0, dtype, x.backend())
          : x.backend().run(family::ConvolveGradWeight{y, x, window, weight_shape, dtype});
  const auto backward = [window](Backward& back) {
    const Value& grad = back.grad;
    if (back.needs(0)) {
      back.set(0, convolve(back.input(1), grad, {}, window, back.shape_of(0), grad.dtype));
    }
    if (back.needs(1)) {
      back.set(1, spread(back.input(0), grad, {}, window, back.shape_of(1), grad.dtype));
    }
  };
  return record(std::move(weight), {saved(y, x.tracked()), saved(x, y.tracked())}, backward);
}

}  // namespace tn
