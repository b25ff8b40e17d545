#include "cuda/device/cudnn_attention.h"

#include "array/compute.h"
#include "array/view.h"
#include "base/log.h"
#include "cuda/device/plans.h"
#include "cuda/device/workspace.h"

namespace tn::cuda {
namespace {

// cuDNN compiles a kernel for each shape. Lengths that change at every call, as in decoding, would
// spend all their time on that.
constexpr int64_t kStepMultiple = 64;
constexpr int64_t kWidthMultiple = 8;
constexpr int64_t kMostWidth = 128;
constexpr size_t kMostAttentionPlans = 256;

// cuDNN's statistic is the logarithm of a query's sum of powers. As a normaliser, that is a shift
// with a factor of 1. The shifts lie together, which the other kernels' never do.
Tensor new_normalizers(const AttentionGeometry& geometry, Backend& device) {
  Tensor both = empty({geometry.batch, geometry.heads, geometry.steps, 2}, DType::kFloat32, device,
                      {3, 0, 1, 2});
  device.fill(view::narrow(both, 3, 1, 1), 1);
  return both;
}

bool are_logarithms(const Tensor& normalizers) {
  return normalizers.dtype == DType::kFloat32 && has_order(normalizers, {3, 0, 1, 2});
}

}  // namespace

std::optional<AttentionGeometry> AttentionGeometry::of(const AttentionTerms& terms,
                                                       bool is_gradient) {
  const Tensor& queries = terms.queries;
  const Tensor& keys = terms.keys;
  const AttentionSettings& settings = terms.settings;
  if (queries.rank() != 4 || !is_16_bit_float(queries.dtype) || keys.dtype != queries.dtype ||
      terms.values->dtype != queries.dtype || terms.values->shape != keys.shape ||
      terms.mask.defined() || settings.dropout != 0 || settings.reach < keys.shape[2] - 1 ||
      !(settings.scale > 0) || queries.shape[2] % kStepMultiple != 0 ||
      keys.shape[2] % kStepMultiple != 0 || keys.shape[3] % kWidthMultiple != 0 ||
      keys.shape[3] > kMostWidth || std::max(queries.size(), keys.size()) > INT32_MAX) {
    return std::nullopt;
  }
  return AttentionGeometry{
      queries.dtype,    queries.shape[0], queries.shape[1], keys.shape[1],
      queries.shape[2], keys.shape[2],    queries.shape[3], queries.strides[1] < queries.strides[2],
      is_gradient};
}

GraphPlan plan_attention(const Cudnn& cudnn, const GraphTarget& target,
                         const AttentionGeometry& geometry) {
  const auto describe = [&](GraphPlan& plan) {
    const bool back = geometry.is_gradient;
    GraphDescriptor operation(cudnn, back ? cudnn::kAttentionGradKind : cudnn::kAttentionKind);
    const auto link = [&](int attribute, cudnn::Descriptor tensor) {
      operation.set(attribute, cudnn::kOfDescriptor, tensor);
    };
    const auto like = [&](int64_t heads, int64_t steps) {
      return plan.add_tensor(geometry.dtype, {geometry.batch, heads, steps, geometry.width},
                             geometry.order());
    };
    const auto like_queries = [&] { return like(geometry.heads, geometry.steps); };
    const auto like_keys = [&] { return like(geometry.key_heads, geometry.keys); };
    link(back ? cudnn::kGradScale : cudnn::kAttentionScale, plan.add_host_float());
    link(back ? cudnn::kGradQueries : cudnn::kAttentionQueries, like_queries());
    link(back ? cudnn::kGradKeys : cudnn::kAttentionKeys, like_keys());
    link(back ? cudnn::kGradValues : cudnn::kAttentionValues, like_keys());
    link(back ? cudnn::kGradResult : cudnn::kAttentionResult, like_queries());
    link(back ? cudnn::kGradStatistics : cudnn::kAttentionStatistics,
         plan.add_tensor(DType::kFloat32, {geometry.batch, geometry.heads, geometry.steps, 1},
                         row_major_order(4)));
    if (back) {
      link(cudnn::kGradOfResult, like_queries());
      link(cudnn::kGradOfQueries, like_queries());
      link(cudnn::kGradOfKeys, like_keys());
      link(cudnn::kGradOfValues, like_keys());
    }
    return operation;
  };
  return {cudnn, target, GraphPlan::Compiling::kAllowed, describe};
}

std::optional<GraphPlan>& CudnnAttention::plan_for(const AttentionGeometry& geometry) {
  if (const auto known = plans_.find(geometry); known != plans_.end()) return known->second;
  if (plans_.size() == kMostAttentionPlans) {
    context_.wait();
    plans_.clear();
  }
  std::optional<GraphPlan>& plan = plans_[geometry];
  cudnn::Status status = handle_ == nullptr ? cudnn_->cudnnCreate(&handle_) : cudnn::kSuccess;
  if (status == cudnn::kSuccess) status = cudnn_->cudnnSetStream(handle_, context_.stream());
  try {
    if (status != cudnn::kSuccess) fail(ErrorKind::kUnsupported, cudnn_->describe(status));
    const GraphTarget target{handle_, nullptr, Workspace::cap_for(context_.card().bytes)};
    plan.emplace(plan_attention(*cudnn_, target, geometry));
  } catch (const Error& refusal) {
    log(LogLevel::kDebug, "cuDNN declines an attention: ", refusal.what());
  }
  return plan;
}

bool CudnnAttention::accepts(const AttentionGeometry& geometry) {
  const Context::Current current(context_);
  const std::lock_guard lock(mutex_);
  return plan_for(geometry).has_value();
}

bool CudnnAttention::run(const AttentionGeometry& geometry, double scale,
                         std::span<const Tensor> tensors) {
  const Context::Current current(context_);
  const std::lock_guard lock(mutex_);
  std::optional<GraphPlan>& plan = plan_for(geometry);
  if (!plan) return false;
  Backend& device = tensors[0].backend();
  const Tensor workspace = empty({static_cast<int64_t>(plan->workspace())}, DType::kUint8, device);
  auto factor = static_cast<float>(scale);
  std::vector<void*> pointers{&factor};
  for (const Tensor& tensor : tensors) pointers.push_back(tensor.data());
  for (int attempt = 0;; ++attempt) {
    try {
      plan->execute(handle_, pointers, workspace.data());
      break;
    } catch (const Error& failure) {
      // cuDNN loads a kernel on its first use, into memory that our cache may be holding.
      device.allocator().trim();
      if (attempt == 0) continue;
      context_.wait();
      log(level_of_failure(++failures_), "cuDNN ", cudnn_->version, " failed an attention of ",
          tensors[0], " on ", context_.device(),
          ", so that shape takes a slower path: ", failure.what());
      plan.reset();
      return false;
    }
  }
  context_.note_launch(geometry.is_gradient ? "a cuDNN attention gradient" : "a cuDNN attention");
  return true;
}

std::optional<Attended> CudnnAttention::forward(const AttentionTerms& terms) {
  const std::optional<AttentionGeometry> geometry = AttentionGeometry::of(terms, false);
  if (!geometry || !accepts(*geometry)) return std::nullopt;
  Backend& device = terms.queries->backend();
  const Dims order = geometry->order();
  Attended result{empty(terms.queries->shape, geometry->dtype, device, order),
                  new_normalizers(*geometry, device)};
  const Tensor tensors[] = {dense_and_aligned(terms.queries, order),
                            dense_and_aligned(terms.keys, order),
                            dense_and_aligned(terms.values, order), result.y, result.normalizers};
  if (!run(*geometry, terms.settings.scale, tensors)) return std::nullopt;
  return result;
}

std::optional<AttentionGradients> CudnnAttention::backward(const family::AttendGrad& call) {
  const AttentionTerms& terms = call.terms;
  const std::optional<AttentionGeometry> geometry = AttentionGeometry::of(terms, true);
  if (!geometry || !are_logarithms(call.normalizers) || call.grad->dtype != geometry->dtype ||
      !accepts(*geometry)) {
    return std::nullopt;
  }
  const Dims order = geometry->order();
  const auto like = [&](const Tensor& model) {
    return empty(model.shape, model.dtype, model.backend(), order);
  };
  AttentionGradients result{like(terms.queries), like(terms.keys), like(terms.values)};
  const Tensor tensors[] = {dense_and_aligned(terms.queries, order),
                            dense_and_aligned(terms.keys, order),
                            dense_and_aligned(terms.values, order),
                            dense_and_aligned(call.y, order),
                            call.normalizers,
                            dense_and_aligned(call.grad, order),
                            result.queries,
                            result.keys,
                            result.values};
  if (!run(*geometry, terms.settings.scale, tensors)) return std::nullopt;
  return result;
}

}  // namespace tn::cuda
