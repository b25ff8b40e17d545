#include "graph/onnx/skeleton.h"

#include <protozero/pbf_writer.hpp>
#include <unordered_map>

#include "array/compute.h"
#include "array/device_table.h"
#include "graph/onnx/outputs.h"
#include "graph/onnx/proto.h"
#include "graph/onnx/tensors.h"

namespace tn::graph::onnx {
namespace {

using formats::expect;
using protozero::pbf_writer;

// Not one of ONNX's fields. It stands in place of a tensor's elements.
constexpr uint32_t kIndexField = 1000;

enum class Part { kModel, kFunction, kGraph, kNode, kAttribute, kTensor };

// The fields that lead to tensors.
constexpr struct {
  Part whole;
  uint32_t field;
  Part part;
} kPaths[] = {{Part::kModel, ModelProto::kGraph, Part::kGraph},
              {Part::kModel, ModelProto::kFunctions, Part::kFunction},
              {Part::kFunction, FunctionProto::kNode, Part::kNode},
              {Part::kFunction, FunctionProto::kDefaultAttribute, Part::kAttribute},
              {Part::kGraph, GraphProto::kNode, Part::kNode},
              {Part::kGraph, GraphProto::kInitializer, Part::kTensor},
              {Part::kNode, NodeProto::kAttribute, Part::kAttribute},
              {Part::kAttribute, AttributeProto::kTensor, Part::kTensor},
              {Part::kAttribute, AttributeProto::kGraph, Part::kGraph}};

bool is_about_elements(uint32_t field) {
  constexpr uint32_t kFields[] = {TensorProto::kDataType,
                                  TensorProto::kFloatData,
                                  TensorProto::kInt32Data,
                                  TensorProto::kStringData,
                                  TensorProto::kInt64Data,
                                  TensorProto::kRawData,
                                  TensorProto::kDoubleData,
                                  TensorProto::kUint64Data,
                                  TensorProto::kExternalData,
                                  TensorProto::kDataLocation,
                                  kIndexField};
  return std::ranges::count(kFields, field) > 0;
}

// Copies a model, but lets `fill` write the type and the elements of each tensor.
class Rewriter {
 public:
  using Fill = FunctionRef<void(std::string_view tensor, pbf_writer& writer)>;

  static std::string rewrite(std::string_view model, Fill fill) {
    Rewriter rewriter(fill);
    pbf_writer writer(rewriter.out_);
    rewriter.copy(model, Part::kModel, writer, 0);
    return std::move(rewriter.out_);
  }

 private:
  explicit Rewriter(Fill fill) : fill_(fill) {}

  void copy(std::string_view message, Part whole, pbf_writer& writer, int depth) {
    expect(depth <= kDeepestNesting, "its graphs are nested more than ", kDeepestNesting,
           " deep, which is the limit");
    for_each_field(message, [&](const Field& field) {
      const auto* path = std::ranges::find_if(
          kPaths, [&](const auto& row) { return row.whole == whole && row.field == field.number; });
      if (path != std::end(kPaths)) {
        pbf_writer inner(writer, field.number);
        const bool nests = whole == Part::kAttribute && path->part == Part::kGraph;
        copy(field.bytes(), path->part, inner, nests ? depth + 1 : depth);
      } else if (whole != Part::kTensor || !is_about_elements(field.number)) {
        out_ += field.encoded;
      }
    });
    if (whole == Part::kTensor) fill_(message, writer);
  }

  Fill fill_;
  std::string out_;
};

Tensor on_host(const Tensor& tensor) {
  return row_major(transfer(tensor, backend_for(Device::cpu())));
}

void add_pair(pbf_writer& tensor, const char* key, const std::string& value) {
  pbf_writer pair(tensor, TensorProto::kExternalData);
  pair.add_string(PairProto::kKey, key);
  pair.add_string(PairProto::kValue, value);
}

}  // namespace

Skeleton::Skeleton(std::string_view file, const Path& path) {
  TensorReader reader(path);
  model_ = Rewriter::rewrite(file, [&](std::string_view tensor, pbf_writer& writer) {
    expect(std::ssize(stored_) < kMostNodes, "it has more than ", kMostNodes,
           " tensors, which is the limit");
    writer.add_int64(TensorProto::kDataType, integer_field(tensor, TensorProto::kDataType));
    writer.add_uint64(kIndexField, stored_.size());
    stored_.push_back({reader.read(tensor)});
  });
}

size_t Skeleton::index_of(std::string_view tensor) { return integer_field(tensor, kIndexField); }

void Skeleton::hand_over(size_t index, const Parameter& parameter) {
  stored_[index] = {{}, parameter.value, parameter.array};
}

void Skeleton::save(const Definition& model, std::span<const Tensor> parameters, const Path& path,
                    const std::optional<Path>& weights_path) const {
  require(!weights_path, "an ONNX model takes no separate path for its weights");
  std::unordered_map<ValueId, const Tensor*> given;
  for (size_t i = 0; i < parameters.size(); ++i) given[model.parameters[i].value] = &parameters[i];
  std::vector<Tensor> tensors;
  int64_t bytes = std::ssize(model_);
  for (const auto& [tensor, parameter, array] : stored_) {
    if (given.contains(parameter)) {
      // The nodes around it expect the dtype that it had in the file.
      tensors.push_back(cast(*given[parameter], array->describe().dtype));
    } else {
      tensors.push_back(array != nullptr ? array->snapshot(false).untracked() : tensor);
    }
    if (!tensors.back().defined()) {
      fail(ErrorKind::kUnsupported, "the model holds a tensor of a type that Tenon does not have");
    }
    bytes += tensors.back().bytes();
  }

  // A protocol buffer must stay under 2 GiB. Other runtimes look for small tensors inside it.
  constexpr int64_t kMostInside = int64_t{2000} << 20;
  constexpr int64_t kLeastOutside = 1024;
  const Path data_path = Path(path).concat(".data");
  std::vector<const Tensor*> outside;
  int64_t offset = 0;
  const std::string file = Rewriter::rewrite(
      with_outputs_of(model, model_), [&](std::string_view message, pbf_writer& writer) {
        const Tensor& tensor = tensors[index_of(message)];
        writer.add_int32(TensorProto::kDataType, element_type_of(tensor.dtype));
        if (bytes <= kMostInside || tensor.bytes() < kLeastOutside) {
          const Tensor dense = on_host(tensor);
          writer.add_bytes(TensorProto::kRawData, dense.data<char>(), dense.bytes());
          return;
        }
        add_pair(writer, "location", to_utf8(data_path.filename()));
        add_pair(writer, "offset", text(offset));
        add_pair(writer, "length", text(tensor.bytes()));
        writer.add_int32(TensorProto::kDataLocation, 1);
        offset += tensor.bytes();
        outside.push_back(&tensor);
      });
  if (!outside.empty()) {
    write_atomically(data_path, [&](std::ostream& out) {
      for (const Tensor* tensor : outside) {
        const Tensor dense = on_host(*tensor);
        out.write(dense.data<char>(), dense.bytes());
      }
    });
  }
  write_atomically(path, [&](std::ostream& out) { out << file; });
}

}  // namespace tn::graph::onnx
