// All that a reader finds in a model's files.
#pragma once

#include <map>

#include "base/files.h"
#include "formats/contents.h"
#include "graph/graph.h"

namespace tn::graph {

inline constexpr int64_t kFreeSize = -1;

// What the file says of a value. Most have only a name.
struct ValueInfo {
  std::string name;
  std::optional<DType> dtype = {};
  std::optional<Dims> shape = {};  // may hold kFreeSize
};

// Numbered as tn_role is.
enum class Role : int32_t {
  kWeight,     // training may change it
  kStatistic,  // a running mean or variance, which a run in training mode may write
  kFixed,      // stored beside the weights, but never trained, as anchors are
};

struct Parameter {
  ValueId value;
  Role role;
  VariablePtr array;
};

// A value that callers cannot see or change, so that passes may fold it.
struct Constant {
  ValueId value;
  Array array;  // on the host
};

struct Definition;

// What a format keeps of its files in order to write them again.
class Source {
 public:
  virtual ~Source() = default;
  // `model` is what was read, or a part of it with other outputs. `parameters` has a tensor, on
  // any device, for each of its parameters. Each file is replaced whole or not at all.
  virtual void save(const Definition& model, std::span<const Tensor> parameters, const Path& path,
                    const std::optional<Path>& weights_path) const = 0;
};

struct Definition {
  const char* format = "";
  Graph graph;
  std::vector<ValueInfo> values;  // by ValueId
  std::vector<Parameter> parameters;
  std::vector<Constant> constants;
  formats::Metadata metadata;
  std::shared_ptr<const Source> source;

  ValueId add_value(std::string name) {
    values.push_back({std::move(name)});
    return static_cast<ValueId>(values.size() - 1);
  }
};

// Gathers all that Tenon lacks for a model, so that one message can name it all.
class Shortfalls {
 public:
  // `what` is such as "the operator ai.onnx.ml.ZipMap". One that comes again is counted.
  void add(const std::string& what) { ++counts_[what]; }
  // Throws kUnsupported if there are any.
  void check() const;

 private:
  std::map<std::string, int64_t> counts_;
};

}  // namespace tn::graph
