#include "formats/recognize.h"

#include <algorithm>

#include "formats/mxnet.h"
#include "formats/numpy.h"
#include "formats/safetensors.h"

namespace tn::formats {
namespace {

struct Foreigner {
  std::string_view start;
  const char* description;
};

constexpr const char* kPickle =
    "a Python pickle, as older PyTorch checkpoints are, and loading one runs code; convert it with "
    "safetensors.torch.save_file";

constexpr Foreigner kForeigners[] = {
    {"DJL@",
     "a DJL parameter file, which only the block that saved it can read; load it with Model.load"},
    {"\x80\2", kPickle},
    {"\x80\3", kPickle},
    {"\x80\4", kPickle},
    {"\x80\5", kPickle},
    {"version https://git-lfs",
     "a Git LFS pointer, which stands in for the weights; fetch them with git lfs pull"},
    {"<", "an HTML or XML page, as a failed download leaves; download the file itself again"},
    {"{", "JSON text, such as a model's configuration or a server's error"},
    {"\x1f\x8b", "compressed with gzip; unpack it first"},
    {"\x89HDF", "an HDF5 file, as Keras writes; save its arrays with numpy.savez"},
    {"GGUF", "a GGUF file; use the model's safetensors file"},
};

std::string_view without_leading_space(std::string_view start) {
  constexpr std::string_view kByteOrderMark = "\xef\xbb\xbf";
  if (start.starts_with(kByteOrderMark)) start.remove_prefix(kByteOrderMark.size());
  return start.substr(std::min(start.find_first_not_of(" \t\r\n"), start.size()));
}

bool is_tar(std::string_view start) {
  constexpr size_t kMagicAt = 257;
  return start.size() > kMagicAt && start.substr(kMagicAt).starts_with("ustar");
}

using ContentsReader = Contents (*)(Input&);

// Null if it is not a weight file.
ContentsReader reader_for(std::string_view start) {
  // safetensors has no magic, and the length that it starts with can look like anyone else's.
  const bool has_json = start.size() > 8 && is_json(start.substr(8));
  if (has_json && start.substr(4, 4) == std::string(4, '\0')) return read_safetensors;
  if (start.starts_with(kNpyMagic)) return read_npy;
  if (start.starts_with("PK\3\4") || start.starts_with("PK\5\6")) return read_npz;
  if (start.starts_with(kMxnetMagic)) return read_mxnet;
  return has_json && !is_plain_text(start.substr(0, 8)) ? read_safetensors : nullptr;
}

}  // namespace

std::string read_start(Input& input) {
  std::string start = input.read_text(std::min(input.size(), kSniffedBytes), "its start");
  input.seek(0, "its start");
  return start;
}

bool is_weight_file(std::string_view start) { return reader_for(start) != nullptr; }

bool is_json(std::string_view start) { return without_leading_space(start).starts_with('{'); }

// An ONNX model has no magic. It starts with its small IR version as protobuf field 1, and goes on
// with the tag of its producer, domain, version, text, graph or operator sets.
bool is_onnx(std::string_view start) {
  constexpr std::string_view kNextTags = "\x12\x1a\x22\x28\x32\x3a\x42";
  constexpr char kHighestVersion = 31;
  return start.size() > 2 && start[0] == '\x08' && start[1] > 0 && start[1] <= kHighestVersion &&
         kNextTags.find(start[2]) != std::string_view::npos;
}

void refuse_foreigner(std::string_view start) {
  expect(!is_tar(start), "it is a tar archive; unpack it first");
  for (const Foreigner& foreigner : kForeigners) {
    expect(!without_leading_space(start).starts_with(foreigner.start), "it is ",
           foreigner.description);
  }
}

Contents read_contents(Input& input) {
  expect(input.size() > 0, "it is empty");
  const std::string start = read_start(input);
  if (const ContentsReader read = reader_for(start)) return read(input);
  expect(!is_onnx(start), "it is an ONNX model; load it as a model, or use its safetensors file");
  refuse_foreigner(start);
  fail(ErrorKind::kIo, "it is not a safetensors, NumPy or MXNet file: its ", input.size(),
       " bytes start with ", in_quotes(start.substr(0, 24)));
}

}  // namespace tn::formats
