#include "graph/load.h"

#include "formats/recognize.h"
#include "graph/mxnet/reader.h"
#include "graph/mxnet/symbol.h"
#include "graph/onnx/reader.h"

namespace tn::graph {
namespace {

using formats::expect;

// Protocol buffers cannot be longer.
constexpr int64_t kMostFileBytes = INT32_MAX;

void check_start(std::string_view start, int64_t size) {
  expect(size > 0, "it is empty");
  expect(!start.starts_with("PK\3\4"),
         "it is a zip archive; unpack it or, if it is a PyTorch model, export that to ONNX");
  expect(!formats::is_weight_file(start),
         "it holds weights but no network; name the model's .onnx or -symbol.json file");
  if (formats::is_json(start)) return mxnet::check_symbol_size(size);
  if (formats::is_onnx(start)) return;
  formats::refuse_foreigner(start);
  fail(ErrorKind::kIo, "it is not an ONNX model or an MXNet symbol: its ", size,
       " bytes start with ", in_quotes(start.substr(0, 24)));
}

}  // namespace

Definition read_model(std::string_view bytes, const Path& path,
                      const std::optional<Path>& weights_path, Backend& backend) {
  check_start(bytes.substr(0, formats::kSniffedBytes), std::ssize(bytes));
  if (formats::is_json(bytes.substr(0, formats::kSniffedBytes))) {
    return mxnet::read_model(bytes, path, weights_path, backend);
  }
  require(!weights_path, "it is an ONNX model, which takes no separate file of weights");
  return onnx::read_model(bytes, path, backend);
}

Definition load_model(const Path& path, const std::optional<Path>& weights_path, Backend& backend) {
  return formats::within("cannot load " + in_quotes_path(path), [&] {
    formats::Input input = formats::open_input(path, "model.onnx");
    // A wrong file may be huge, so its start is looked at first.
    check_start(formats::read_start(input), input.size());
    expect(input.size() <= kMostFileBytes, "it has ", input.size(), " bytes, but the limit is ",
           kMostFileBytes, "; a larger ONNX model keeps its weights as external data");
    return read_model(input.read_text(input.size(), "the model"), path, weights_path, backend);
  });
}

}  // namespace tn::graph
