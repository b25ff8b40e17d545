#include "graph/mxnet/files.h"

#include <charconv>

#include "formats/tensors.h"

namespace tn::graph::mxnet {
namespace {

constexpr std::string_view kWeightsEnding = ".params";

std::string model_name(const Path& path) {
  std::string file = to_utf8(path.filename());
  for (const std::string_view ending : {"-symbol.json", ".json"}) {
    if (file.ends_with(ending)) return file.substr(0, file.size() - ending.size());
  }
  return file;
}

// The NNNN of NAME-NNNN.params.
std::optional<uint64_t> epoch_of(std::string_view file, const std::string& name) {
  if (!file.starts_with(name + "-")) return std::nullopt;
  file.remove_prefix(name.size() + 1);
  uint64_t epoch = 0;
  const char* end = file.data() + file.size();
  const auto [stop, error] = std::from_chars(file.data(), end, epoch);
  if (error != std::errc() || std::string_view(stop, end) != kWeightsEnding) return std::nullopt;
  return epoch;
}

class SymbolSource final : public Source {
 public:
  SymbolSource(Symbol symbol, std::vector<Port> ports)
      : symbol_(std::move(symbol)), ports_(std::move(ports)) {}

  void save(const Definition& model, std::span<const Tensor> parameters, const Path& path,
            const std::optional<Path>& weights_path) const override {
    std::vector<Port> heads;
    heads.reserve(model.graph.outputs.size());
    for (const ValueId output : model.graph.outputs) heads.push_back(ports_[output]);
    const std::string json = write_symbol(symbol_, heads);
    const Path weights = weights_path.value_or(first_weights_beside(path));
    require(weights.lexically_normal() != path.lexically_normal(),
            "the symbol and its weights need a file each, but both are to be ",
            in_quotes_path(path));
    // The weights are saved once the symbol is known to be writable, and before it is put in place.
    write_atomically(path, [&](std::ostream& out) {
      if (out << json << std::flush) save_weights(model, parameters, weights);
    });
  }

 private:
  void save_weights(const Definition& model, std::span<const Tensor> parameters,
                    const Path& path) const {
    const bool is_safetensors = path.extension() == ".safetensors";
    std::vector<formats::NamedTensor> tensors;
    tensors.reserve(parameters.size());
    for (size_t index = 0; index < parameters.size(); ++index) {
      const Parameter& parameter = model.parameters[index];
      const char* prefix = parameter.role == Role::kStatistic ? "aux:" : "arg:";
      tensors.push_back({text(is_safetensors ? "" : prefix, model.values[parameter.value].name),
                         parameters[index]});
    }
    if (is_safetensors) return formats::save_tensors(path, tensors, {});
    formats::save_mxnet_tensors(path, tensors, symbol_.has_numpy_shapes);
  }

  Symbol symbol_;
  std::vector<Port> ports_;
};

}  // namespace

Path first_weights_beside(const Path& path) {
  return path.parent_path() / to_path(text(model_name(path), "-0000", kWeightsEnding));
}

std::optional<Path> latest_weights_beside(const Path& path) {
  const std::string name = model_name(path);
  const Path folder = path.has_parent_path() ? path.parent_path() : Path(".");
  std::optional<std::pair<uint64_t, Path>> latest;
  std::error_code error;
  for (std::filesystem::directory_iterator entry(folder, error), end; !error && entry != end;
       entry.increment(error)) {
    if (const auto epoch = epoch_of(to_utf8(entry->path().filename()), name)) {
      std::pair found{*epoch, entry->path()};
      if (!latest || *latest < found) latest = std::move(found);
    }
  }
  if (latest) return latest->second;
  const Path unnumbered = folder / to_path(text(name, kWeightsEnding));
  return std::filesystem::exists(unnumbered, error) ? std::optional(unnumbered) : std::nullopt;
}

std::shared_ptr<const Source> make_source(Symbol symbol, std::vector<Port> ports) {
  return std::make_shared<SymbolSource>(std::move(symbol), std::move(ports));
}

}  // namespace tn::graph::mxnet
