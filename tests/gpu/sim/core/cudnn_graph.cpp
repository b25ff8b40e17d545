// cuDNN 9's graph API, for graphs of one convolution or one attention.
#include <algorithm>
#include <cstring>
#include <map>
#include <optional>
#include <vector>

#include "sim/core/cudnn.h"
#include "sim/core/operands.h"

namespace sim {
namespace {

enum NodeKind {
  kWindowNode = 1,
  kEngineNode,
  kConfigurationNode,
  kHeuristicsNode,
  kPlanNode,
  kForwardNode = 10,
  kFilterNode,
  kDataNode,
  kGraphNode = 15,
  kPackNode,
  kTensorNode,
  kAttentionNode = 41,
  kAttentionGradientNode = 43
};

enum NodeAttribute {
  kSumType = 100,
  kFlipMode,
  kDilations,
  kSteps,
  kPaddingAfter,
  kPaddingBefore,
  kAxes,
  kRankingMode = 200,
  kRankedGraph,
  kRanking,
  kEngineOf = 300,
  kPlanHandle = 400,
  kPlanConfiguration,
  kPlanWorkspace,
  kForwardAlpha = 700,
  kDataAlpha = 706,
  kFilterAlpha = 712,
  kGraphHandle = 800,
  kOperations,
  kByteAlignment = 900,
  kElementType,
  kSizes,
  kStrides,
  kId = 906,
  kIsByValue = 908,
  kIds = 1000,
  kPointers,
  kPackWorkspace = 1003,
  kNumericalNotes = 1303,
  kBehaviorNotes = 1305,
  kAttentionParts = 2800,
  kAttentionGradientParts = 2851
};

// From an operation's alpha.
enum OperationPart { kBetaPart = 1, kWindowPart, kWeightPart, kXPart, kYPart };
// From an attention's queries.
enum AttentionPart { kScalePart = 5, kOfQueriesPart = 8 };
enum ValueType {
  kHandleType,
  kEnumType,
  kBoolType,
  kInt64Type,
  kFloatType,
  kPointerType = 6,
  kModeType,
  kRankingType,
  kNoteType = 11,
  kNodeType = 15,
  kBehaviorType = 19
};

struct Engine {
  int note;  // beside that of tensor cores, or negative
  bool is_compiled, is_supported;
  int64_t workspace;
};

// In the order of the heuristics, which is meant to trip a caller that takes the first it sees.
// Only the fallback list has the last.
constexpr Engine kEngines[] = {{4, false, true, 0},    {2, false, true, 0},
                               {5, false, true, 0},    {-1, true, true, 0},
                               {-1, false, false, 0},  {-1, false, true, int64_t{1} << 40},
                               {-1, false, true, 5000}};

// Real ones are all compiled at run time.
constexpr Engine kAttentionEngine = {-1, true, true, 3000};

struct Node : Object {
  static constexpr const char* kName = "backend descriptor";

  const std::vector<int64_t>& all(int attribute) const {
    const auto found = values.find(attribute);
    SIM_REQUIRE(found != values.end(), Dnn::kBadParam, "attribute %d is not set", attribute);
    return found->second;
  }
  int64_t one(int attribute) const { return all(attribute).at(0); }
  void* pointer(int attribute) const { return reinterpret_cast<void*>(one(attribute)); }
  const Node& part(int attribute) const {
    const Node& node = dnn_object<Node>(pointer(attribute));
    SIM_REQUIRE(node.is_final, Dnn::kBadParam, "attribute %d is not finalised", attribute);
    return node;
  }

  int kind = 0;
  bool is_final = false;
  const Engine* engine = nullptr;
  std::map<int, std::vector<int64_t>> values;
};

struct GraphWork : Work {
  void run() override {
    if (!attention) {
      convolve(pass, convolution, blend);
    } else if (pass == Pass::kForward) {
      attend(*attention, blend.error, statistics_error);
    } else {
      attend_backward(*attention, blend.error);
    }
    poison(workspace, workspace_size);
  }
  Pass pass = Pass::kForward;
  Convolution convolution = {};
  std::optional<Attention> attention;
  double statistics_error = 0;
  Blend blend = {};
  char* workspace = nullptr;
  size_t workspace_size = 0;
};

int type_of(int attribute) {
  if (attribute >= kForwardAlpha && attribute < kGraphHandle) {
    return (attribute - kForwardAlpha) % 6 <= kBetaPart ? kFloatType : kNodeType;
  }
  if (attribute >= kAttentionParts) return kNodeType;
  switch (attribute) {
    case kIsByValue:
      return kBoolType;
    case kSumType:
    case kElementType:
      return kEnumType;
    case kFlipMode:
      return kModeType;
    case kRankingMode:
      return kRankingType;
    case kPlanHandle:
    case kGraphHandle:
      return kHandleType;
    case kPointers:
    case kPackWorkspace:
      return kPointerType;
    case kNumericalNotes:
      return kNoteType;
    case kBehaviorNotes:
      return kBehaviorType;
    case kRankedGraph:
    case kRanking:
    case kEngineOf:
    case kPlanConfiguration:
    case kOperations:
      return kNodeType;
    default:
      return kInt64Type;
  }
}

int alpha_of(const Node& operation) {
  if (operation.kind == kForwardNode) return kForwardAlpha;
  return operation.kind == kDataNode ? kDataAlpha : kFilterAlpha;
}

View tensor_view(const Node& tensor) {
  const std::vector<int64_t>&sizes = tensor.all(kSizes), &strides = tensor.all(kStrides);
  const int rank = static_cast<int>(sizes.size());
  SIM_REQUIRE((rank == 4 || rank == 5) && strides.size() == sizes.size(), Dnn::kBadParam,
              "a tensor has rank %d", rank);
  View view = {nullptr, false, {1, 1, 1, 1, 1}};
  for (int axis = 0; axis < rank; ++axis) {
    const int place = axis < 2 ? axis : axis + kMaxRank - rank;
    view.sizes[place] = sizes[axis];
    view.strides[place] = strides[axis];
  }
  const int64_t type = tensor.one(kElementType);
  SIM_REQUIRE(type == 0 || type == 2 || type == 9, Dnn::kBadParam, "unknown type %ld", type);
  if (type != 0) view.narrow = type == 2 ? Narrow::kFloat16 : Narrow::kBfloat16;
  return view;
}

Convolution operation_of(const Node& operation) {
  const int alpha = alpha_of(operation);
  const Node& window = operation.part(alpha + kWindowPart);
  Convolution made = {tensor_view(operation.part(alpha + kXPart)),
                      tensor_view(operation.part(alpha + kWeightPart)),
                      tensor_view(operation.part(alpha + kYPart)),
                      {0, 0, 0},
                      {1, 1, 1},
                      {1, 1, 1}};
  made.groups = static_cast<int>(made.x.sizes[1] / made.w.sizes[1]);
  made.flips = window.one(kFlipMode) == 0;
  bool fits = window.one(kSumType) == kDnnFloat &&
              window.all(kPaddingAfter) == window.all(kPaddingBefore) &&
              made.y.sizes[0] == made.x.sizes[0] && made.y.sizes[1] == made.w.sizes[0];
  for (int64_t axis = 0, axes = window.one(kAxes); axis < axes; ++axis) {
    const int64_t place = axis + 3 - axes;
    made.padding[place] = static_cast<int>(window.all(kPaddingBefore).at(axis));
    made.stride[place] = static_cast<int>(window.all(kSteps).at(axis));
    made.dilation[place] = static_cast<int>(window.all(kDilations).at(axis));
    const int64_t room = made.x.sizes[2 + place] + int64_t{2} * made.padding[place] -
                         (made.w.sizes[2 + place] - 1) * made.dilation[place] - 1;
    fits = fits && made.y.sizes[2 + place] == room / made.stride[place] + 1;
  }
  SIM_REQUIRE(fits, Dnn::kBadParam, "the tensors do not fit the convolution");
  return made;
}

bool is_attention(const Node& operation) { return operation.kind >= kAttentionNode; }

// 9.19 knows the gradient's descriptor, and refuses its graph.
void check_attention(const Node& operation) {
  if (operation.kind == kAttentionGradientNode && !has_fault("cudnn_attention_gradient"))
    fail(Dnn::kBadParam);
}

// Grouped convolutions get a usable engine only from the fallback list.
int64_t rank_engines(const Node& heuristics, int64_t room, void* const* configurations) {
  const Node& graph = heuristics.part(kRankedGraph);
  const int architecture = dnn_object<DnnHandle>(graph.pointer(kGraphHandle)).context->architecture;
  if (has_fault("cudnn_declines")) return 0;
  const Engine* engines = &kAttentionEngine;
  int64_t count = architecture < 80 ? 0 : 1;
  if (!is_attention(graph.part(kOperations))) {
    const Convolution convolution = operation_of(graph.part(kOperations));
    if (convolution.x.narrow == Narrow::kBfloat16 && architecture < 80) return 0;
    const bool is_fallback = heuristics.one(kRankingMode) == 2;
    engines = kEngines;
    count = std::ssize(kEngines) - (convolution.groups > 1 && !is_fallback ? 1 : 0);
  }
  for (int64_t i = 0; i < std::min(count, room); ++i) {
    Node& configuration = dnn_object<Node>(configurations[i]);
    configuration.engine = &engines[i];
    configuration.values[kRankedGraph] = heuristics.all(kRankedGraph);
    configuration.is_final = true;
  }
  return room == 0 ? count : std::min(count, room);
}

void* data_of(const Node& tensor, const Node& pack) {
  const std::vector<int64_t>& ids = pack.all(kIds);
  const int64_t address =
      pack.all(kPointers).at(std::ranges::find(ids, tensor.one(kId)) - ids.begin());
  SIM_REQUIRE(address % tensor.one(kByteAlignment) == 0, Dnn::kBadParam, "a tensor is misaligned");
  return reinterpret_cast<void*>(address);
}

GraphWork convolution_work(const Context& context, const Node& operation, const Node& pack,
                           const Engine& engine) {
  const int alpha = alpha_of(operation);
  GraphWork work;
  work.name = "a graph convolution";
  if (operation.kind == kDataNode) work.pass = Pass::kBackwardData;
  if (operation.kind == kFilterNode) work.pass = Pass::kBackwardFilter;
  Convolution& convolution = work.convolution = operation_of(operation);
  int part = kWeightPart;
  for (View* view : {&convolution.w, &convolution.x, &convolution.y}) {
    view->data = data_of(operation.part(alpha + part++), pack);
    require_operand(context, *view, "a tensor", Dnn::kBadParam);
  }
  // An engine that a careful caller avoids gives wrong results, so that using it shows.
  const bool is_wrong = has_fault("wrong_graph") || has_fault("wrong_convolution") ||
                        engine.note >= 0 || engine.is_compiled;
  work.blend = {read_scalar(operation.all(alpha).data(), false, Dnn::kBadParam),
                read_scalar(operation.all(alpha + kBetaPart).data(), false, Dnn::kBadParam),
                has_tf32(context), is_wrong ? kInjectedError : 0, has_fault("cudnn_spreads_nan")};
  return work;
}

GraphWork attention_work(const Context& context, const Node& operation, const Node& pack) {
  const bool is_gradient = operation.kind == kAttentionGradientNode;
  const int first = is_gradient ? kAttentionGradientParts : kAttentionParts;
  GraphWork work;
  work.name = "a fused attention";
  work.pass = is_gradient ? Pass::kBackwardData : Pass::kForward;
  Attention& made = work.attention.emplace();
  const auto bind = [&](int part, std::initializer_list<View*> views) {
    for (View* view : views) {
      const Node& tensor = operation.part(first + part++);
      *view = tensor_view(tensor);
      view->data = data_of(tensor, pack);
      require_operand(context, *view, "a tensor", Dnn::kBadParam);
      SIM_REQUIRE(
          (view->narrow == Narrow::kNo) == (view == &made.statistics) && view->strides[4] == 1,
          Dnn::kBadParam, "an attention needs rows of adjacent 16-bit floats");
    }
  };
  bind(0, {&made.queries, &made.keys, &made.values, &made.result, &made.statistics});
  if (is_gradient)
    bind(kOfQueriesPart, {&made.of_queries, &made.of_keys, &made.of_values, &made.of_result});
  const Node& scale = operation.part(first + kScalePart);
  SIM_REQUIRE(scale.one(kIsByValue) == 1, Dnn::kBadParam, "the scale must be on the host");
  made.scale = read_scalar(data_of(scale, pack), false, Dnn::kBadParam);
  const bool is_wrong = has_fault(is_gradient ? "wrong_attention_gradient" : "wrong_graph");
  work.blend.error = is_wrong ? kInjectedError : 0;
  work.statistics_error = has_fault("wrong_attention_statistics") ? kInjectedError : 0;
  return work;
}

}  // namespace

SIM_API int sim_cudnnBackendCreateDescriptor(int kind, void** result) {
  return dnn_call(__func__, Parts::kBase, [&] {
    SIM_REQUIRE(result, Dnn::kBadParam, "the result pointer is null");
    auto* node = new Node;
    node->kind = kind;
    *result = add_object(node, nullptr);
  });
}

SIM_API int sim_cudnnBackendDestroyDescriptor(void* handle) {
  return dnn_call(__func__, Parts::kBase, [&] {
    dnn_object<Node>(handle);
    destroy_object(handle);
  });
}

SIM_API int sim_cudnnBackendSetAttribute(void* handle, int attribute, int type, int64_t count,
                                         const char* given) {
  return dnn_call(__func__, Parts::kBase, [&] {
    Node& node = dnn_object<Node>(handle);
    SIM_REQUIRE(!node.is_final && given && count > 0 && type == type_of(attribute), Dnn::kBadParam,
                "attribute %d cannot be set now, or not with type %d", attribute, type);
    const bool is_wide =
        type == kHandleType || type == kInt64Type || type == kPointerType || type == kNodeType;
    const size_t size = type == kBoolType ? 1 : is_wide ? 8 : 4;
    std::vector<int64_t>& values = node.values[attribute] = std::vector<int64_t>(count);
    for (int64_t i = 0; i < count; ++i) std::memcpy(&values[i], given + i * size, size);
  });
}

SIM_API int sim_cudnnBackendFinalize(void* handle) {
  return dnn_call(__func__, Parts::kEngines, [&] {
    Node& node = dnn_object<Node>(handle);
    if (node.kind == kTensorNode) tensor_view(node);
    if (node.kind == kGraphNode && is_attention(node.part(kOperations))) {
      check_attention(node.part(kOperations));
    } else if (node.kind == kGraphNode) {
      operation_of(node.part(kOperations));
    }
    if (node.kind == kPlanNode) {
      require_current(dnn_object<DnnHandle>(node.pointer(kPlanHandle)), DnnHandle::kName);
      node.engine = node.part(kPlanConfiguration).engine;
      if (!node.engine->is_supported) fail(Dnn::kNotSupported);
    }
    node.is_final = true;
  });
}

SIM_API int sim_cudnnBackendGetAttribute(void* handle, int attribute, int type, int64_t room,
                                         int64_t* count, void* values) {
  return dnn_call(__func__, Parts::kEngines, [&] {
    const Node& node = dnn_object<Node>(handle);
    SIM_REQUIRE(node.is_final && count && type == type_of(attribute) &&
                    (attribute == kRanking || (node.engine && room > 0)),
                Dnn::kBadParam, "attribute %d cannot be read now, or not with type %d", attribute,
                type);
    auto* notes = static_cast<int*>(values);
    *count = 1;
    if (attribute == kRanking) {
      *count = rank_engines(node, room, static_cast<void**>(values));
    } else if (attribute == kEngineOf) {
      Node& engine = dnn_object<Node>(*static_cast<void**>(values));
      engine.engine = node.engine;
      engine.is_final = true;
    } else if (attribute == kPlanWorkspace) {
      *static_cast<int64_t*>(values) = node.engine->workspace;
    } else if (attribute == kBehaviorNotes) {
      notes[0] = 0;
      *count = node.engine->is_compiled ? 1 : 0;
    } else {
      notes[0] = 0;
      if (node.engine->note >= 0 && room > 1) notes[(*count)++] = node.engine->note;
    }
  });
}

SIM_API int sim_cudnnBackendExecute(void* opaque, void* plan_handle, void* pack_handle) {
  return dnn_call(__func__, Parts::kEngines, [&] {
    const DnnHandle& handle = dnn_object<DnnHandle>(opaque);
    require_current(handle, DnnHandle::kName);
    Context& context = *handle.context;
    const Node &plan = dnn_object<Node>(plan_handle), &pack = dnn_object<Node>(pack_handle);
    SIM_REQUIRE(plan.kind == kPlanNode && plan.is_final && pack.kind == kPackNode && pack.is_final,
                Dnn::kBadParam, "it needs a finalised plan and variant pack");
    const Node& operation = plan.part(kPlanConfiguration).part(kRankedGraph).part(kOperations);
    GraphWork work = is_attention(operation)
                         ? attention_work(context, operation, pack)
                         : convolution_work(context, operation, pack, *plan.engine);
    work.workspace = static_cast<char*>(pack.pointer(kPackWorkspace));
    work.workspace_size = plan.engine->workspace;
    if (work.workspace_size > 0 &&
        !check_range(context.card, work.workspace, work.workspace_size, "the workspace")) {
      fail(Dnn::kBadParam);
    }
    launch(queue_of(context, handle.stream), new GraphWork(work));
  });
}

}  // namespace sim
