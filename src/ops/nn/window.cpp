#include "ops/nn/window.h"

namespace tn {

int spatial_rank(const Tensor& x) {
  require(x.rank() >= 3 && x.rank() <= 5,
          "x must be (batch, channels, and 1 to 3 spatial axes), but is ", x.shape);
  return x.rank() - 2;
}

Dims per_axis(const char* name, Ints values, int axes, int64_t least) {
  require(values.size() == 1 || std::ssize(values) == axes, name, " is ", values,
          ", but needs one value, or one for each of the ", axes, " spatial axes");
  for (const int64_t value : values) {
    require(value >= least && value <= INT32_MAX, name, " is ", values, ", but must be from ",
            least, " to ", INT32_MAX);
  }
  return values.size() == 1 ? Dims(axes, values[0]) : Dims(values);
}

Dims windowed_shape(const Dims& x_shape, int64_t channels, const Window& window, bool round_up) {
  Dims shape{x_shape[0], channels};
  for (int axis = 0; axis < window.size.size(); ++axis) {
    const int64_t size = x_shape[2 + axis];
    const int64_t stride = window.stride[axis];
    const int64_t extent = (window.size[axis] - 1) * window.dilation[axis] + 1;
    const int64_t room = size + 2 * window.padding[axis] - extent + (round_up ? stride - 1 : 0);
    require(room >= 0, "a window of ", window.size, " with dilation ", window.dilation,
            " does not fit x, of shape ", x_shape, ", with padding ", window.padding);
    int64_t positions = room / stride + 1;
    // The last window has to start inside x or its leading padding.
    if (round_up && (positions - 1) * stride >= size + window.padding[axis]) --positions;
    shape.push_back(positions);
  }
  check_shape(shape);
  return shape;
}

}  // namespace tn
