#include "cuda/device/cudnn_convolutions.h"

#include "base/log.h"
#include "base/switches.h"
#include "cuda/device/plans.h"

namespace tn::cuda {
namespace {

int plainest_algorithm(ConvolutionPass pass) {
  if (pass == ConvolutionPass::kForward) return cudnn::kForwardPrecomputed;
  return pass == ConvolutionPass::kGradX ? cudnn::kDataDirect : cudnn::kFilterDirect;
}

// The algorithms that sum the products themselves. The others go through transforms, whose error
// cuDNN does not bound.
bool is_direct(ConvolutionPass pass, int algorithm) {
  return algorithm == plainest_algorithm(pass) ||
         (pass == ConvolutionPass::kForward &&
          (algorithm == cudnn::kForwardImplicit || algorithm == cudnn::kForwardExplicit));
}

bool is_refusal(const Cudnn& cudnn, cudnn::Status status) {
  return cudnn.version.major == 8 ? status == cudnn::kNotSupportedIn8
                                  : status / 1000 == cudnn::kNotSupportedIn9 / 1000;
}

}  // namespace

void CudnnConvolutions::start() {
  const Context::Current current(context_);
  cudnn::Status status = cudnn_->cudnnCreate(&handle_);
  if (status == cudnn::kSuccess) status = cudnn_->cudnnSetStream(handle_, context_.stream());
  is_usable_ = status == cudnn::kSuccess;
  if (!is_usable_) turn_off(text("it cannot start: ", cudnn_->cudnnGetErrorString(status)));
}

void CudnnConvolutions::turn_off(const std::string& reason) {
  const std::lock_guard lock(mutex_);
  if (!reason_for_being_off_.empty()) return;
  is_usable_ = false;
  reason_for_being_off_ = reason;
  log(LogLevel::kWarn, context_.device(), " runs without cuDNN ", cudnn_->version,
      ", so convolutions are slower: ", reason);
}

std::string CudnnConvolutions::reason_for_being_off() {
  const std::lock_guard lock(mutex_);
  return reason_for_being_off_;
}

CudnnConvolutions::Plan CudnnConvolutions::make_plan(ConvolutionPass pass,
                                                     const ConvolutionGeometry& geometry) const {
  const Cudnn& api = *cudnn_;
  Plan plan;
  try {
    plan.descriptors.emplace(api, geometry);
  } catch (const Error& refusal) {
    log(LogLevel::kDebug, "cuDNN declines a convolution: ", refusal.what());
    return plan;
  }

  // The queries for the three passes differ only in the order of their descriptors.
  const auto ask = [&](auto rank, auto measure, int count, auto first, auto second, auto result) {
    // An algorithm may be listed once for each kind of arithmetic.
    const int room = 2 * count;
    std::vector<cudnn::Candidate> candidates(room);
    auto* const convolution = plan.descriptors->convolution();
    int given = 0;
    const cudnn::Status status =
        rank(handle_, first, second, convolution, result, room, &given, candidates.data());
    candidates.resize(status == cudnn::kSuccess ? std::clamp(given, 0, room) : 0);
    // The manual calls this one deterministic, but cuDNN's own verdict on this shape comes first.
    if (const int plainest = plainest_algorithm(pass);
        std::ranges::count(candidates, plainest, &cudnn::Candidate::algo) == 0) {
      candidates.push_back({.algo = plainest, .determinism = cudnn::kDeterministic});
    }
    for (const cudnn::Candidate& candidate : candidates) {
      if (std::ranges::count(plan.algorithms, candidate.algo, &Algorithm::number) > 0) continue;
      size_t bytes = 0;
      if (candidate.status == cudnn::kSuccess && candidate.determinism == cudnn::kDeterministic &&
          (geometry.tf32 || is_direct(pass, candidate.algo)) &&
          measure(handle_, first, second, convolution, result, candidate.algo, &bytes) ==
              cudnn::kSuccess &&
          bytes <= workspace_.cap()) {
        plan.algorithms.push_back({candidate.algo, bytes});
      }
    }
  };
  const CudnnDescriptors& of = *plan.descriptors;
  if (pass == ConvolutionPass::kForward) {
    ask(api.cudnnGetConvolutionForwardAlgorithm_v7, api.cudnnGetConvolutionForwardWorkspaceSize,
        cudnn::kForwardAlgorithms, of.x(), of.weight(), of.y());
  } else if (pass == ConvolutionPass::kGradX) {
    ask(api.cudnnGetConvolutionBackwardDataAlgorithm_v7,
        api.cudnnGetConvolutionBackwardDataWorkspaceSize, cudnn::kDataAlgorithms, of.weight(),
        of.y(), of.x());
  } else {
    ask(api.cudnnGetConvolutionBackwardFilterAlgorithm_v7,
        api.cudnnGetConvolutionBackwardFilterWorkspaceSize, cudnn::kFilterAlgorithms, of.x(),
        of.y(), of.weight());
  }
  if (plan.algorithms.empty()) log(LogLevel::kDebug, "cuDNN has no algorithm for a convolution");
  return plan;
}

cudnn::Status CudnnConvolutions::execute(ConvolutionPass pass, const CudnnDescriptors& descriptors,
                                         Algorithm algorithm,
                                         const ConvolutionTensors& tensors) const {
  const auto& [x, weight, y] = tensors;
  const auto call = [&](auto function, auto first, const Tensor& first_data, auto second,
                        const Tensor& second_data, auto result, const Tensor& result_data) {
    return with_floating_type(x.dtype, [&]<class T>(T /*type*/) {
      const T one = 1;
      const T zero = 0;
      return function(handle_, &one, first, first_data.data(), second, second_data.data(),
                      descriptors.convolution(), algorithm.number, workspace_.data(),
                      algorithm.workspace, &zero, result, result_data.data());
    });
  };
  if (pass == ConvolutionPass::kForward) {
    return call(cudnn_->cudnnConvolutionForward, descriptors.x(), x, descriptors.weight(), weight,
                descriptors.y(), y);
  }
  if (pass == ConvolutionPass::kGradX) {
    return call(cudnn_->cudnnConvolutionBackwardData, descriptors.weight(), weight, descriptors.y(),
                y, descriptors.x(), x);
  }
  return call(cudnn_->cudnnConvolutionBackwardFilter, descriptors.x(), x, descriptors.y(), y,
              descriptors.weight(), weight);
}

bool CudnnConvolutions::has_room_for(size_t workspace) {
  if (workspace_.reserve(workspace)) return true;
  log(LogLevel::kWarn, context_.device(), " has no room for a workspace of ", workspace,
      " bytes, so a convolution takes another algorithm, whose results may differ in rounding");
  return false;
}

void CudnnConvolutions::note_failure(const std::string& reason, const ConvolutionTensors& tensors) {
  context_.wait();
  log(level_of_failure(++failures_), "cuDNN ", cudnn_->version, " failed a convolution of ",
      tensors.x, " by ", tensors.weight, " on ", context_.device(),
      ", so that shape takes a slower path: ", reason);
}

bool CudnnConvolutions::run(ConvolutionPass pass, const ConvolutionTensors& tensors,
                            const Window& window) {
  if (!is_usable_ || !is_on(Switch::kCudnn)) return false;
  const std::optional<ConvolutionGeometry> geometry =
      ConvolutionGeometry::of(tensors.x.dtype, tensors.x.shape, tensors.weight.shape,
                              tensors.y.shape, window, is_on(Switch::kTf32));
  if (!geometry) return false;

  const Context::Current current(context_);
  const std::lock_guard lock(mutex_);
  auto place = plans_.find({pass, *geometry});
  if (place == plans_.end()) {
    if (plans_.size() == kMostPlans) plans_.clear();
    place = plans_.emplace(std::pair(pass, *geometry), make_plan(pass, *geometry)).first;
  }
  Plan& plan = place->second;
  for (; !plan.algorithms.empty(); plan.algorithms.erase(plan.algorithms.begin())) {
    if (!has_room_for(plan.algorithms[0].workspace)) continue;
    cudnn::Status status = execute(pass, *plan.descriptors, plan.algorithms[0], tensors);
    // cuDNN loads a kernel on its first use, into memory that our cache may be holding.
    if (status != cudnn::kSuccess && !is_refusal(*cudnn_, status)) {
      tensors.x.backend().allocator().trim();
      status = execute(pass, *plan.descriptors, plan.algorithms[0], tensors);
    }
    if (status == cudnn::kSuccess) {
      ++runs_;
      context_.note_launch("a cuDNN convolution");
      return true;
    }
    if (is_refusal(*cudnn_, status)) continue;
    note_failure(cudnn_->describe(status), tensors);
    plan.algorithms.clear();
    break;
  }
  return false;
}

std::optional<GraphPlan>& CudnnConvolutions::graph_plan(ConvolutionPass pass,
                                                        const ConvolutionGeometry& geometry) {
  const std::pair key(pass, geometry);
  if (const auto known = graph_plans_.find(key); known != graph_plans_.end()) return known->second;
  if (graph_plans_.size() == kMostPlans) {
    context_.wait();
    graph_plans_.clear();
  }
  std::optional<GraphPlan>& plan = graph_plans_[key];
  try {
    plan.emplace(plan_convolution(*cudnn_, {handle_, nullptr, workspace_.cap()}, pass, geometry));
  } catch (const Error& refusal) {
    log(LogLevel::kDebug, "cuDNN's graph API declines a convolution: ", refusal.what());
  }
  return plan;
}

Tensor CudnnConvolutions::run_graph(const ConvolutionCall& call) {
  const DType dtype = call.first.dtype;
  const auto [x_shape, weight_shape, y_shape] =
      call.cast_as<std::array<Dims, 3>>(call.first.shape, call.second.shape, call.result_shape);
  const std::optional<ConvolutionGeometry> geometry =
      ConvolutionGeometry::of(dtype, x_shape, weight_shape, y_shape, call.window, true);
  if (!geometry) return {};

  const Context::Current current(context_);
  const std::lock_guard lock(mutex_);
  std::optional<GraphPlan>& plan = graph_plan(call.pass, *geometry);
  if (!plan) return {};
  const Dims order = channels_last_order(x_shape.size());
  Tensor result = empty(call.result_shape, dtype, call.first.backend(), order);
  const auto tensors = call.cast_as<ConvolutionTensors>(
      dense_and_aligned(call.first, order), dense_and_aligned(call.second, order), result);
  context_.flush();
  for (int attempt = 0; attempt < 2 && has_room_for(plan->workspace()); ++attempt) {
    try {
      void* const pointers[] = {tensors.x.data(), tensors.weight.data(), tensors.y.data()};
      plan->execute(handle_, pointers, workspace_.data());
      ++runs_;
      context_.note_launch("a cuDNN convolution");
      return result;
    } catch (const Error& failure) {
      if (attempt == 0) result.backend().allocator().trim();
      if (attempt == 1) note_failure(failure.what(), tensors);
    }
  }
  plan.reset();
  return {};
}

}  // namespace tn::cuda
