#include "diagnostics/summary.h"

#include <algorithm>

#include "array/compute.h"
#include "array/families/map.h"
#include "array/view.h"
#include "base/error.h"
#include "math/pointwise.h"

namespace tn {
namespace {

double fold(Reduction reduction, const Tensor& tensor) {
  const Tensor result = reduce(reduction, tensor, (1U << tensor.rank()) - 1);
  return with_compute_type(result.dtype, [&](auto value) {
    to_host(&value, result);
    return static_cast<double>(value);
  });
}

// The first input is a tensor, which gives the shape.
template <class Op>
Tensor mapped(DType compute, DType result, const MapInputs& inputs) {
  Tensor out = empty_like(*inputs.begin()->tensor, result);
  out.backend().run(family::Map{{math::kNumberOf<Op>, math::kValuePart}, compute, out, inputs});
  return out;
}

}  // namespace

Summary summarize(const Tensor& tensor) {
  if (is_complex(tensor.dtype)) return summarize(view::as_real(tensor));
  if (tensor.dtype == DType::kUint64) return summarize(cast(tensor, DType::kFloat64));
  Summary summary{.size = tensor.size()};
  if (summary.size == 0) return summary;
  Tensor x = view::without_repeats(tensor);
  const int64_t repeats = summary.size / x.size();
  const DType real = is_floating(x.dtype) ? compute_type(x.dtype) : DType::kFloat64;
  double min = fold(Reduction::kMin, x);
  double max = fold(Reduction::kMax, x);
  int64_t finite = x.size();

  if (!std::isfinite(min) || !std::isfinite(max)) {
    const Tensor nans = mapped<math::IsNan>(real, DType::kBool, {{&x}});
    const Tensor infinities = mapped<math::IsInf>(real, DType::kBool, {{&x}});
    summary.nans = repeats * static_cast<int64_t>(fold(Reduction::kSum, nans));
    summary.infinities = repeats * static_cast<int64_t>(fold(Reduction::kSum, infinities));
    finite -= (summary.nans + summary.infinities) / repeats;
    if (finite <= 0) return summary;
    const Tensor either = mapped<math::LogicalOr>(real, DType::kBool, {{&nans}, {&infinities}});
    const auto replaced_by = [&](double value) {
      return mapped<math::Where>(real, real, {{&either}, {nullptr, value}, {&x}});
    };
    min = fold(Reduction::kMin, replaced_by(INFINITY));
    max = fold(Reduction::kMax, replaced_by(-INFINITY));
    x = replaced_by(0);
  }
  summary.min = min;
  summary.max = max;
  summary.rms = 0;
  // Scaled first, since the squares of exploding or vanishing values are out of range.
  const double scale = std::max(std::abs(min), std::abs(max));
  if (scale == 0) return summary;
  x = mapped<math::Divide>(real, real, {{&x}, {nullptr, scale}});
  x = mapped<math::Square>(real, real, {{&x}});
  summary.rms = scale * std::sqrt(fold(Reduction::kSum, x) / static_cast<double>(finite));
  return summary;
}

bool is_finite(const Tensor& tensor) {
  if (is_complex(tensor.dtype)) return is_finite(view::as_real(tensor));
  if (!tensor.defined() || !is_floating(tensor.dtype)) return true;
  // One pass settles the usual case, but a sum of finite terms may overflow.
  const Tensor x = view::without_repeats(tensor);
  return std::isfinite(fold(Reduction::kSum, x)) ||
         (std::isfinite(fold(Reduction::kMin, x)) && std::isfinite(fold(Reduction::kMax, x)));
}

void require_finite(const Tensor& tensor, std::string_view name, std::string_view inputs) {
  if (is_finite(tensor)) return;
  const Summary summary = summarize(tensor);
  fail(ErrorKind::kState, "check_finite: ", name, ", ", tensor, " on ", tensor.device(), ", has ",
       summary.nans, " NaN and ", summary.infinities, " infinite of ", summary.size,
       " elements, made from finite inputs", inputs.empty() ? "" : ": ", inputs);
}

}  // namespace tn
