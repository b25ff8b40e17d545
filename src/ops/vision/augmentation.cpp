// Random changes to images, drawn anew for each image of a batch.
#include <cmath>

#include "array/compute.h"
#include "autograd/composite.h"
#include "dispatch/registry.h"
#include "ops/core/pointwise.h"
#include "ops/core/reductions.h"
#include "ops/core/shapes.h"
#include "ops/indexing/slicing.h"
#include "ops/random/draws.h"
#include "ops/vision/pixels.h"

namespace tn {
namespace {

// `count` draws for each image, along the last axis of a shape that broadcasts over the images.
Tensor draws_for(const Tensor& images, int64_t count, Generator& generator) {
  check_images(images);
  Dims shape{1, 1, count};
  if (images.rank() == 4) shape.insert(0, images.shape[0]);
  return unit_draws(shape, images.backend(), generator);
}

Value random_flip(const Value& images, bool vertical, double probability, Generator& generator) {
  check_probability("probability", probability);
  const Value flips = apply<math::GreaterEqual>(draws_for(images, 1, generator), 1 - probability);
  return where(flips, flip_axes(images, 1U << (images.rank() - (vertical ? 3 : 2))), images);
}

Value channel(const Value& images, int64_t index) {
  return narrow(images, images.rank() - 1, index, 1);
}

Tensor per_channel(const std::array<double, 3>& values, const Tensor& model) {
  return cast(from_host(values.data(), {3}, DType::kFloat64, model.backend()), model.dtype);
}

// The luma of ITU-R BT.601.
Value gray(const Value& images) {
  if (images.shape.back() == 1) return images;
  return sum(images * per_channel({0.299, 0.587, 0.114}, images), Dims{-1}, true);
}

Value blended(const Value& images, const Value& base, const Value& factor) {
  return images * factor + base * (1 - factor);
}

// Turns the hue of the HSV model, which keeps each pixel's largest and smallest channel.
Value turned(const Value& images, const Value& turns) {
  const Value red = channel(images, 0);
  const Value green = channel(images, 1);
  const Value blue = channel(images, 2);
  const Value green_leads = apply<math::GreaterEqual>(green, blue);
  const Value other_high = where(green_leads, green, blue);
  const Value other_low = where(green_leads, blue, green);
  const Value red_leads = apply<math::GreaterEqual>(red, other_high);
  const Value high = where(red_leads, red, other_high);
  const Value chroma = high - where(apply<math::Less>(red, other_low), red, other_low);

  // The hue in sixths of a turn: red is at 0, green at 2 and blue at 4.
  const Value offset = where(red_leads, green - blue,
                             where(green_leads, blue - red + chroma * 2, red - green + chroma * 4));
  const Value hue = offset / where(apply<math::Equal>(chroma, 0), 1, chroma) + turns * 6;
  // A channel is at its highest within a sixth of its own hue, and at its lowest from two away.
  const Value distance =
      apply<math::Abs>(apply<math::Remainder>(hue + per_channel({3, 1, -1}, images), 6) - 3);
  return high - chroma * apply<math::Clip>(distance - 1, 0, 1);
}

struct Amounts {
  double brightness;
  double contrast;
  double saturation;
  double hue;
};

Value jittered(const Value& images, const Tensor& unit_values, const Amounts& amounts) {
  const auto [brightness, contrast, saturation, hue] = amounts;
  const int64_t channels = images.shape.back();
  Value x = to_working_type(images);
  const Tensor draws = cast(unit_values, x.dtype);
  const auto between = [&](int64_t index, double low, double high) {
    return channel(draws, index) * (high - low) + low;
  };
  const auto factor = [&](int64_t index, double amount) {
    return between(index, std::max(1 - amount, 0.0), 1 + amount);
  };
  if (brightness > 0) x = saturated(x * factor(0, brightness), images.dtype);
  if (contrast > 0) {
    const Value average = mean(gray(x), Dims{-3, -2}, true);
    x = saturated(blended(x, average, factor(1, contrast)), images.dtype);
  }
  if (saturation > 0 && channels == 3) {
    x = saturated(blended(x, gray(x), factor(2, saturation)), images.dtype);
  }
  if (hue > 0 && channels == 3) x = turned(x, between(3, -hue, hue));
  return from_working_type(x, images.dtype);
}

Value random_color_jitter(const Value& images, double brightness, double contrast,
                          double saturation, double hue, Generator& generator) {
  const auto check = [](const char* name, double amount) {
    require(amount >= 0 && std::isfinite(amount), name, " is ", amount,
            ", but must be finite and at least 0");
  };
  check("brightness", brightness);
  check("contrast", contrast);
  check("saturation", saturation);
  check("hue", hue);
  check_images(images);
  const int64_t channels = images.shape.back();
  require(channels == 1 || channels == 3 || contrast + saturation + hue == 0, "images is ",
          images.shape, ", but contrast, saturation and hue need 1 or 3 channels on the last axis");

  const Amounts amounts{brightness, contrast, saturation, hue};
  require(images.dtype != DType::kBool, "needs numbers, but got ", images);
  return saving_narrow({images, draws_for(images, 4, generator)}, [amounts](Values inputs) {
    return jittered(inputs[0], inputs[1], amounts);
  });
}

const OpDefinitions kAugmentationOps([](Registry& registry) {
  registry.define("random_flip(images, vertical=false, probability=0.5, generator=none)",
                  random_flip, kDifferentiable,
                  "Mirrors each image, (height, width, channels), with that probability: left to "
                  "right, or else top to bottom. There may be a batch axis in front.");
  registry.define(
      "random_color_jitter(images, brightness=0, contrast=0, saturation=0, hue=0, generator=none)",
      random_color_jitter, kDifferentiable,
      "For each RGB or gray image, (height, width, channels), in turn scales the brightness, "
      "contrast and saturation by factors drawn from max(0, 1 - amount) to 1 + amount, and moves "
      "the hue by up to `hue` turns either way. There may be a batch axis in front. Integers are "
      "saturated and rounded, and floats are not clipped.");
});

}  // namespace
}  // namespace tn
