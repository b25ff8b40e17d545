#include "dispatch/precision.h"

#include <algorithm>

#include "array/backend.h"
#include "autograd/conversions.h"

namespace tn {
namespace {

// These sum in float32 whatever they are given, and take most of a network's time.
constexpr std::string_view kNarrowed[] = {
    "attention",    "convolution", "dot",    "einsum", "fused_convolution",
    "fused_linear", "linear",      "matmul", "prelu",  "transposed_convolution"};

// Their results outgrow float16's range, or need more digits than 16 bits have.
constexpr std::string_view kWidened[] = {
    "cross_entropy", "ctc_loss", "cumprod",   "cumsum", "exp",         "expm1",     "gru",
    "log",           "log10",    "log1p",     "log2",   "log_softmax", "logsumexp", "lstm",
    "matrix_norm",   "mean",     "normalize", "power",  "prod",        "rnn",       "rsqrt",
    "softmax",       "softplus", "square",    "std",    "sum",         "var",       "vector_norm"};

}  // namespace

Precision precision_of(std::string_view op_name) {
  if (std::ranges::count(kNarrowed, op_name) > 0) return Precision::kNarrow;
  return std::ranges::count(kWidened, op_name) > 0 ? Precision::kWide : Precision::kAsGiven;
}

DType narrow_dtype(Backend& backend) {
  return backend.suits_bfloat16() && !is_on(Switch::kMixedFloat16) ? DType::kBfloat16
                                                                   : DType::kFloat16;
}

void apply_precision(const Op& op, std::span<Input> inputs) {
  std::vector<Value*> arrays;
  for (size_t i = 0; i < inputs.size(); ++i) {
    // A mask's large negative numbers would overflow.
    if (op.params[i].name == "mask") continue;
    if (inputs[i].operand.defined()) arrays.push_back(&inputs[i].operand);
    for (Value& value : inputs[i].values) arrays.push_back(&value);
  }
  std::erase_if(arrays, [](const Value* array) { return !is_floating(array->dtype); });
  if (std::ranges::count(arrays, DType::kFloat64, &Value::dtype) > 0) return;
  for (Value* array : arrays) {
    *array = astype(*array, op.precision == Precision::kNarrow ? narrow_dtype(array->backend())
                                                               : DType::kFloat32);
  }
}

}  // namespace tn
