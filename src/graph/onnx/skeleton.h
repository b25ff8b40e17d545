// An ONNX file, split into its tensors' elements and everything else. Joining the two again gives
// a file that has lost nothing, not even the fields that Tenon does not know.
#pragma once

#include "graph/definition.h"

namespace tn::graph::onnx {

class Skeleton final : public Source {
 public:
  // `path` leads to external data.
  Skeleton(std::string_view file, const Path& path);

  // A ModelProto whose tensors have no elements.
  std::string_view model() const { return model_; }
  // Which of the file's tensors a TensorProto of model() is.
  static size_t index_of(std::string_view tensor);
  // Undefined if Tenon lacks its element type.
  const Tensor& tensor(size_t index) const { return stored_.at(index).tensor; }
  // From now on, the elements are those of a parameter.
  void hand_over(size_t index, const Parameter& parameter);

  void save(const Definition& model, std::span<const Tensor> parameters, const Path& path,
            const std::optional<Path>& weights_path) const override;

 private:
  struct Stored {
    Tensor tensor;
    ValueId parameter = kNoValue;
    VariablePtr array = nullptr;  // for a parameter that the model being saved has dropped
  };

  std::string model_;
  std::vector<Stored> stored_;
};

}  // namespace tn::graph::onnx
