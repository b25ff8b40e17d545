// Opens the input as a weight file, and reads each of its arrays.
// sources: src/base/dims.cpp src/base/dtype.cpp src/base/files.cpp src/base/letters.cpp
// sources: src/base/text.cpp src/formats/contents.cpp src/formats/float8.cpp
// sources: src/formats/input.cpp src/formats/mxnet.cpp src/formats/numpy.cpp
// sources: src/formats/recognize.cpp src/formats/safetensors.cpp src/formats/weight_file.cpp
// sources: src/formats/shard_index.cpp src/formats/zip.cpp
// libraries: -lz
// seeds: tests/formats/fixtures
#include <cstdlib>
#include <sstream>

#include "formats/weight_file.h"

namespace {

using tn::formats::Entry;
using tn::formats::WeightFile;

void insist(bool promise) {
  if (!promise) std::abort();
}

void insist_on_refusal(const tn::Error& error) {
  insist(error.kind() == tn::ErrorKind::kIo || error.kind() == tn::ErrorKind::kUnsupported);
  insist(std::string_view(error.what()).find("the input") != std::string_view::npos);
}

void read_array(WeightFile& file, const std::string& name, size_t file_size) {
  constexpr size_t kBestDeflateRatio = 1032;
  try {
    const Entry& entry = file.loadable(name);
    const size_t bytes = tn::element_count(entry.shape) * tn::size_of(*entry.dtype);
    const size_t widening = entry.float8 != nullptr ? 2 : 1;
    insist(bytes <= file_size * (entry.member ? kBestDeflateRatio : 1) * widening);
    file.read(entry, std::make_unique<char[]>(bytes).get());
  } catch (const tn::Error& error) {
    insist_on_refusal(error);
  }
}

}  // namespace

extern "C" int LLVMFuzzerTestOneInput(const uint8_t* data, size_t size) {
  auto stream =
      std::make_unique<std::istringstream>(std::string(reinterpret_cast<const char*>(data), size));
  try {
    tn::formats::Input input(std::move(stream), static_cast<int64_t>(size));
    tn::formats::within("the input", [&] { return tn::formats::read_shard_index(input); });
    WeightFile file(std::move(input), "the input");
    for (const Entry& entry : file.contents().entries) read_array(file, entry.name, size);
  } catch (const tn::Error& error) {
    insist_on_refusal(error);
  }
  return 0;
}
