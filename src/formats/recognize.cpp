#include "formats/recognize.h"

#include <algorithm>

#include "formats/mxnet.h"
#include "formats/numpy.h"
#include "formats/safetensors.h"

namespace tn::formats {
namespace {

constexpr int64_t kSniffedBytes = 512;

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

// An ONNX model has no magic. It starts with its small IR version as protobuf field 1, and goes on
// with the tag of its producer, domain, version, text, graph or operator sets.
bool is_onnx(std::string_view start) {
  constexpr std::string_view kNextTags = "\x12\x1a\x22\x28\x32\x3a\x42";
  constexpr char kHighestVersion = 31;
  return start.size() > 2 && start[0] == '\x08' && start[1] > 0 && start[1] <= kHighestVersion &&
         kNextTags.find(start[2]) != std::string_view::npos;
}

}  // namespace

Contents read_contents(Input& input) {
  expect(input.size() > 0, "it is empty");
  const std::string sniffed = input.read_text(std::min(input.size(), kSniffedBytes), "its start");
  const std::string_view start = sniffed;
  input.seek(0, "its start");

  // safetensors has no magic, and the length that it starts with can look like anyone else's.
  const bool has_json = start.size() > 8 && without_leading_space(start.substr(8)).starts_with('{');
  if (has_json && start.substr(4, 4) == std::string(4, '\0')) return read_safetensors(input);
  if (start.starts_with(kNpyMagic)) return read_npy(input);
  if (start.starts_with("PK\3\4") || start.starts_with("PK\5\6")) return read_npz(input);
  if (start.starts_with(kMxnetMagic)) return read_mxnet(input);
  if (has_json && !is_plain_text(start.substr(0, 8))) return read_safetensors(input);

  expect(!is_tar(start), "it is a tar archive; unpack it first");
  expect(!is_onnx(start), "it is an ONNX model; use the model's safetensors file");
  for (const Foreigner& foreigner : kForeigners) {
    expect(!without_leading_space(start).starts_with(foreigner.start), "it is ",
           foreigner.description);
  }
  fail(ErrorKind::kIo, "it is not a safetensors, NumPy or MXNet file: its ", input.size(),
       " bytes start with ", in_quotes(start.substr(0, 24)));
}

}  // namespace tn::formats
