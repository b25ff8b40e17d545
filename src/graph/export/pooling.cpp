// Pooling and resizing in ONNX.
#include "base/function_ref.h"
#include "graph/export/step.h"

namespace tn::graph::exporting {
namespace {

// Runtimes disagree on ceil mode, so the padding that it implies is written out.
struct Windows {
  // `place` is that of the window, which the stride, the padding and the mode follow.
  Windows(const Step& step, int place) {
    const int axes = step.rank(0) - 2;
    size = step.per_axis(place, axes);
    stride = step.has(place + 1) ? step.per_axis(place + 1, axes) : size;
    padding = step.per_axis(place + 2, axes);
    overhang = Dims(axes, 0);
    for (int axis = 0; axis < axes && step.flag(place + 3); ++axis) {
      const int64_t end = (step.result_shape()[2 + axis].fixed() - 1) * stride[axis] + size[axis];
      overhang[axis] =
          std::max<int64_t>(end - step.shape(0)[2 + axis].fixed() - 2 * padding[axis], 0);
    }
  }

  Dims pads() const {
    Dims both = joined(padding, padding);
    for (int axis = 0; axis < size.size(); ++axis) both[size.size() + axis] += overhang[axis];
    return both;
  }

  Term means(Term x, const Dims& around, bool counts_pads) const {
    return node("AveragePool", {x},
                {{"kernel_shape", size},
                 {"strides", stride},
                 {"pads", around},
                 {"count_include_pad", counts_pads}});
  }

  Dims size;
  Dims stride;
  Dims padding;
  Dims overhang;
};

Term max_pool(const Step& step) {
  const Windows windows(step, 1);
  return node(
      "MaxPool", {step.wide(0)},
      {{"kernel_shape", windows.size}, {"strides", windows.stride}, {"pads", windows.pads()}});
}

Term avg_pool(const Step& step) {
  const Windows windows(step, 1);
  const Dims none(windows.size.size(), 0);
  const Term x = step.wide(0);
  if (!step.flag(5) || windows.overhang == none)
    return windows.means(x, windows.pads(), step.flag(5));
  // The padding counts, and the overhang does not.
  const Dims side = joined({0, 0}, windows.padding);
  const Term padded = node("Pad", {x, integers_beside(x, joined(side, side))});
  return windows.means(padded, joined(none, windows.overhang), false);
}

Term signed_root(Term sums, double p) {
  return p == 1 ? sums : node("Sign", {sums}) * power(node("Abs", {sums}), 1 / p);
}

Term lp_pool(const Step& step) {
  const Windows windows(step, 2);
  const Term means = windows.means(power(step.wide(0), step.real(1)), windows.pads(), true);
  return signed_root(means * static_cast<double>(element_count(windows.size)), step.real(1));
}

Term global_pool(const char* type, const Step& step) {
  return node("Flatten", {node(type, {step.wide(0)})});
}

// Applies to one axis an op that is linear along it, as the matrix that it makes of the identity.
Term multiplied_along(const Step& step, Term x, int axis, FunctionRef<Array(const Array&)> linear) {
  const int rank = step.rank(0);
  const int64_t size = step.shape(0)[axis].fixed();
  const Array identity = op<"eye">(size, size, 0, x.dtype);
  const Array matrix =
      graph::reshape(linear(graph::reshape(identity, {1, size, size})), {size, -1});
  const Term last = permute(x, moving_axis(rank, axis, rank - 1));
  return permute(node("MatMul", {last, step.constant(matrix)}), moving_axis(rank, rank - 1, axis));
}

Term adaptive_pool(const Step& step, bool takes_maximum) {
  const int rank = step.rank(0);
  Dims window(rank - 2, 1);
  Term x = step.wide(0);
  for (int axis = 2; axis < rank; ++axis) {
    const int64_t size = step.shape(0)[axis].fixed();
    const int64_t bins = step.result_shape()[axis].fixed();
    if (size % bins == 0) {
      window[axis - 2] = size / bins;
    } else if (takes_maximum) {
      // A bin that is shorter than the longest repeats its last element.
      window[axis - 2] = divide_up(size, bins) + 1;
      IntList sources;
      for (int64_t bin = 0; bin < bins; ++bin) {
        for (int64_t i = 0; i < window[axis - 2]; ++i) {
          sources.push_back(std::min(bin * size / bins + i, divide_up((bin + 1) * size, bins) - 1));
        }
      }
      x = take(x, sources, axis);
    } else {
      x = multiplied_along(step, x, axis, [&](const Array& rows) {
        return op<"adaptive_avg_pool">(rows, Dims{bins});
      });
    }
  }
  if (element_count(window) == 1) return x;
  return node(takes_maximum ? "MaxPool" : "AveragePool", {x},
              {{"kernel_shape", window}, {"strides", window}});
}

// Resize serves for the usual enlargements, where runtimes agree with each other and with Tenon.
Term resized(const Step& step, int first, int count) {
  const std::string_view mode = step.text(2);
  const bool aligns = step.flag(3);
  const IntList from = fixed({step.shape(0)[first], step.shape(0)[first + count - 1]});
  const IntList to = fixed({step.result_shape()[first], step.result_shape()[first + count - 1]});
  const bool is_nearest = mode == "nearest";
  if (!is_nearest && !is_floating(step[0].dtype)) refuse("on integers, other than by the nearest");
  Term x = is_nearest ? step[0] : step.wide(0);

  const bool multiplies = to[0] % from[0] == 0 && to[1] % from[1] == 0;
  const bool enlarges = to[0] >= from[0] && to[1] >= from[1];
  if (first == 2 && count == 2 && x.dtype == DType::kFloat32 &&
      (is_nearest ? multiplies : mode == "linear" && enlarges)) {
    const char* corners = is_nearest ? "asymmetric" : (aligns ? "align_corners" : "half_pixel");
    return node(
        "Resize", {x, {}, {}, step.vector(step.result_shape())},
        {{"mode", mode}, {"coordinate_transformation_mode", corners}, {"nearest_mode", "floor"}});
  }
  for (int axis = first; axis < first + count; ++axis) {
    const int64_t size = step.shape(0)[axis].fixed();
    const int64_t wanted = step.result_shape()[axis].fixed();
    if (size == wanted) continue;
    const auto resample = [&](const Array& rows) {
      return op<"interpolate">(rows, Dims{wanted}, mode, aligns, step.flag(4));
    };
    if (is_nearest) {
      const Array entries = graph::reshape(graph::positions(size, Device::cpu()), {1, 1, size});
      x = take(x, resample(entries).integers(), axis);
    } else {
      x = multiplied_along(step, x, axis, resample);
    }
  }
  return x;
}

Term grid_sample(const Step& step) {
  if (step.rank(0) != 4) refuse("on other than two spatial axes");
  const std::string& mode = step.text(2);
  return node("GridSample", {step.wide(0), step.wide(1)},
              {{"mode", mode == "nearest" ? mode : "bi" + mode},
               {"padding_mode", step.text(3)},
               {"align_corners", step.flag(4)}});
}

const TranslationDefinitions kPooling([](Translations& all) {
  all.define("max_pool", max_pool);
  all.define("avg_pool", avg_pool);
  all.define("lp_pool", lp_pool);
  all.define("global_max_pool",
             [](const Step& step) { return global_pool("GlobalMaxPool", step); });
  all.define("global_avg_pool",
             [](const Step& step) { return global_pool("GlobalAveragePool", step); });
  all.define("global_lp_pool", [](const Step& step) {
    const Term powers = power(step.wide(0), step.real(1));
    return signed_root(reduce("ReduceSum", powers, axes_between(2, step.rank(0)), false),
                       step.real(1));
  });
  all.define("adaptive_avg_pool", [](const Step& step) { return adaptive_pool(step, false); });
  all.define("adaptive_max_pool", [](const Step& step) { return adaptive_pool(step, true); });
  all.define("grid_sample", grid_sample);
  all.define("interpolate", [](const Step& step) { return resized(step, 2, step.rank(0) - 2); });
  all.define("resize_image", [](const Step& step) { return resized(step, step.rank(0) - 3, 2); });
});

}  // namespace
}  // namespace tn::graph::exporting
