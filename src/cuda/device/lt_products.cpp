#include "cuda/device/lt_products.h"

#include <climits>

#include "base/log.h"
#include "cuda/device/plans.h"
#include "cuda/device/stacks.h"

namespace tn::cuda {
namespace {

// What NVIDIA advises for its largest cards.
constexpr size_t kMostLtWorkspace = 32 << 20;
// Past this all plans are dropped, as shapes then keep changing.
constexpr size_t kMostLtPlans = 4096;

// An alignment above 16 bytes is not told: it depends on the allocator, and so would the algorithm.
LtGeometry::Operand operand_of(const Stack& stack) {
  const auto low_bits = static_cast<uint32_t>(address_of(stack.tensor.data())) | kVectorBytes;
  return {stack.operation, stack.leading, stack.stride, low_bits & (~low_bits + 1)};
}

}  // namespace

std::optional<LtProducts::Plan> LtProducts::make_plan(const LtGeometry& geometry,
                                                      const void* bias) try {
  if (handle_ == nullptr && api_->cublasLtCreate(&handle_) != cublas::kSuccess) {
    handle_ = nullptr;
    fail(ErrorKind::kUnsupported, "it cannot start");
  }
  Plan plan{{*api_, geometry, std::min(kMostLtWorkspace, workspace_.cap())}, {}};
  const LtDescriptors& of = plan.descriptors;
  if (geometry.has_bias) of.point_at_bias(*api_, bias);
  int found = 0;
  const lt::Status status = api_->cublasLtMatmulAlgoGetHeuristic(
      handle_, of.product.get(), of.a.get(), of.b.get(), of.result.get(), of.result.get(),
      of.preference.get(), 1, &plan.choice, &found);
  if (status != cublas::kSuccess || found == 0 || plan.choice.state != cublas::kSuccess) {
    fail(ErrorKind::kUnsupported, "it has no algorithm, with status ", status);
  }
  return plan;
} catch (const Error& refusal) {
  log(LogLevel::kDebug, "cuBLASLt declines a product: ", refusal.what());
  return std::nullopt;
}

Tensor LtProducts::multiply(const Tensor& a, const Tensor& b, const Tensor& bias) {
  Dims shape = a.shape;
  shape.back() = b.shape.back();
  const int64_t rows = shape[a.rank() - 2];
  const int64_t count = element_count(shape) / (rows * shape.back());
  if (std::max({rows, shape.back(), a.shape.back(), count}) > INT_MAX) return {};
  Tensor c = empty(shape, a.dtype, a.backend());
  const Stack left = stack_of(b, c);
  const Stack right = stack_of(a, c);
  const Tensor terms = bias.defined() ? dense_and_aligned(bias, row_major_order(1)) : Tensor();
  const void* const terms_data = bias.defined() ? terms.data() : nullptr;
  const LtGeometry geometry{a.dtype,
                            shape.back(),
                            rows,
                            a.shape.back(),
                            static_cast<int32_t>(count),
                            operand_of(left),
                            operand_of(right),
                            bias.defined()};

  const Context::Current current(context_);
  const std::lock_guard lock(mutex_);
  auto place = plans_.find(geometry);
  if (place == plans_.end()) {
    if (plans_.size() == kMostLtPlans) plans_.clear();
    place = plans_.emplace(geometry, make_plan(geometry, terms_data)).first;
  }
  std::optional<Plan>& plan = place->second;
  if (!plan) return {};
  const LtDescriptors& of = plan->descriptors;
  if (bias.defined()) of.point_at_bias(*api_, terms_data);
  const auto attempt = [&] {
    if (!workspace_.reserve(plan->choice.workspaceSize)) return cublas::kOutOfMemory;
    const float one = 1;
    const float zero = 0;
    return api_->cublasLtMatmul(handle_, of.product.get(), &one, left.tensor.data(), of.a.get(),
                                right.tensor.data(), of.b.get(), &zero, c.data(), of.result.get(),
                                c.data(), of.result.get(), &plan->choice.algo, workspace_.data(),
                                plan->choice.workspaceSize, context_.stream());
  };
  lt::Status status = attempt();
  // A kernel is loaded on its first use, into memory that our cache may be holding.
  if (status != cublas::kSuccess) {
    c.backend().allocator().trim();
    status = attempt();
  }
  if (status == cublas::kSuccess) {
    context_.note_launch("a cuBLASLt product");
    return c;
  }
  context_.wait();
  plan.reset();
  log(level_of_failure(++failures_), "cuBLASLt failed a product of ", a, " and ", b, " on ",
      context_.device(), ", so that shape takes a slower path: status ", status);
  return {};
}

}  // namespace tn::cuda
