// Operators that read or write an image at computed places.
#include "graph/onnx/ops/taps.h"

namespace tn::graph::onnx {
namespace {

Array grid_sample(const Call& call) {
  std::string_view mode = call.text("mode", "linear");
  // The first version says bilinear and bicubic.
  if (mode.starts_with("bi")) mode.remove_prefix(2);
  const Array& x = call[0];
  return cast(
      op<"grid_sample">(is_floating(x.dtype()) ? x : cast(x, DType::kFloat64), call[1], mode,
                        call.text("padding_mode", "zeros"), call.flag("align_corners")),
      x.dtype());
}

Array affine_grid(const Call& call) {
  const Array theta = widened(call[0]);
  const Dims size = to_shape(call[1].integers());
  const int axes = size.size() - 2;
  require(axes >= 1 && theta.shape() == Dims{size[0], axes, axes + 1}, "theta is ", theta.shape(),
          ", which does not suit the size ", size);
  const auto column = [&](int index) {
    return reshape(select(theta, 2, index), joined(joined({size[0]}, Dims(axes, 1)), Dims{axes}));
  };
  Array grid = column(axes);
  for (int axis = 0; axis < axes; ++axis) {
    const int64_t count = size[2 + axis];
    const double end =
        call.flag("align_corners") ? 1 : 1 - 1 / static_cast<double>(std::max<int64_t>(count, 1));
    const Array line = op<"linspace">(-end, end, count, true, theta.dtype(), theta.device());
    grid = grid + along_axis(line, 1 + axis, axes + 2) * column(axes - 1 - axis);
  }
  return cast(grid, call[0].dtype());
}

Dims window_counts(const Sliding& sliding, const Dims& sizes) {
  Dims counts;
  for (int axis = 0; axis < sizes.size(); ++axis) {
    counts.push_back(window_count(sliding, axis, sizes[axis]));
  }
  return counts;
}

// Where every tap of every window lies along one axis, to broadcast to (kernel..., windows...).
Array places_along(const Sliding& sliding, const Dims& windows, int axis, Device device) {
  Dims shape(2 * windows.size(), 1);
  shape[axis] = sliding.kernel[axis];
  shape[windows.size() + axis] = windows[axis];
  return reshape(swap_axes(tap_places(sliding, axis, windows[axis], device), 0, 1), shape);
}

Array col2im(const Call& call) {
  const Array& columns = call[0];
  const Dims image = to_shape(call[1].integers());
  const Dims block = to_shape(call[2].integers());
  const Sliding sliding = sliding_of(call, joined({1, 1}, image), block);
  const Dims windows = to_shape(window_counts(sliding, image));
  const int64_t taps = element_count(block);
  require(columns.rank() == 3 && columns.size(1) % taps == 0 &&
              columns.size(2) == element_count(windows),
          "the input is ", columns.shape(), ", but there are ", windows, " blocks of ", block);
  const Dims planes{columns.size(0), columns.size(1) / taps};
  const Dims shape = to_shape(joined(planes, image));
  if (columns.size() == 0) return op<"zeros">(shape, columns.dtype(), columns.device());

  // What falls in the padding is added to one more element, past the image.
  const int64_t area = element_count(image);
  Array offsets = scalar_of(0, DType::kInt64);
  Array is_inside = scalar_of(true, DType::kBool);
  for (int axis = 0; axis < image.size(); ++axis) {
    const Array places = places_along(sliding, windows, axis, columns.device());
    offsets = offsets * image[axis] + places;
    is_inside = is_inside & (places >= 0) & (places < image[axis]);
  }
  const Array sums = op<"put_along_axis">(
      op<"zeros">(joined(planes, Dims{area + 1}), columns.dtype(), columns.device()),
      reshape(where(is_inside, offsets, area), {1, 1, -1}),
      reshape(columns, joined(planes, Dims{-1})), 2, true);
  return reshape(slice_axis(sums, 2, 0, area), shape);
}

// The shifted taps as grid_sample's points, from offsets of (images, taps, axes, windows).
Array deformed_grid(const Array& offsets, const Sliding& sliding, const Dims& image,
                    const Dims& windows) {
  const int axes = image.size();
  const Dims table = joined(sliding.kernel, windows);
  Arrays coordinates;
  for (int axis = axes - 1; axis >= 0; --axis) {
    const Array places =
        broadcast_to(places_along(sliding, windows, axis, offsets.device()), table);
    const Array shifted = select(offsets, 2, axis) + reshape(places, {offsets.size(1), -1});
    coordinates.push_back((shifted * 2 + (1 - image[axis])) / image[axis]);
  }
  return reshape(op<"stack">(coordinates, -1),
                 joined(joined({offsets.size(0)}, Dims(axes - 1, 1)), Dims{-1, axes}));
}

Array deform_conv(const Call& call) {
  const Array x = widened(call[0]);
  const Array& weight = call[1];
  const Sliding sliding =
      sliding_of(call, x.shape(), sizes_between(weight.shape(), 2, weight.rank()));
  const Dims image = sizes_between(x.shape(), 2, x.rank());
  const Dims windows = window_counts(sliding, image);
  const int64_t batch = x.size(0);
  const int64_t channels = x.size(1);
  const int64_t groups = call.integer("group", 1);
  const int64_t shifts = call.integer("offset_group", 1);
  require(groups >= 1 && shifts >= 1 && channels % shifts == 0 && channels % groups == 0 &&
              weight.size(1) == channels / groups && weight.size(0) % groups == 0 &&
              weight.size() > 0,
          "X of ", x.shape(), " and W of ", weight.shape(), " do not make ", groups, " groups and ",
          shifts, " groups of offsets");
  const Dims shape = to_shape(joined({batch, weight.size(0)}, windows));
  const int64_t taps = element_count(sliding.kernel);
  check_shape(Dims{shifts, taps});
  const Dims offsets_shape = joined({batch, shifts * taps * image.size()}, windows);
  require(call[2].shape() == offsets_shape, "offset is ", call[2].shape(), ", but must be ",
          offsets_shape);
  if (batch == 0) return op<"zeros">(shape, call[0].dtype(), x.device());

  const int64_t images = batch * shifts;
  const Array offsets = reshape(widened(call[2]), {images, taps, image.size(), -1});
  Array columns = op<"grid_sample">(reshape(x, joined({images, channels / shifts}, image)),
                                    deformed_grid(offsets, sliding, image, windows));
  if (call.has_input(4)) {
    columns = columns *
              reshape(call[4], joined({images, 1}, sizes_between(columns.shape(), 2, x.rank())));
  }
  Array y = op<"matmul">(reshape(weight, {groups, weight.size(0) / groups, -1}),
                         reshape(columns, {batch, groups, -1, element_count(windows)}));
  y = reshape(y, shape);
  if (call.has_input(3)) y = y + along_axis(call[3], 1, y.rank());
  return cast(y, call[0].dtype());
}

const OperatorDefinitions kSampling("", [](Operators& onnx) {
  onnx.define("GridSample", grid_sample);
  onnx.define("AffineGrid", affine_grid);
  onnx.define("Col2Im", col2im);
  onnx.define("DeformConv", deform_conv);
  onnx.define_unary("Det", "det");
});

}  // namespace
}  // namespace tn::graph::onnx
