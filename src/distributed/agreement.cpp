#include "distributed/agreement.h"

#include <algorithm>

#include "array/compute.h"
#include "array/device_table.h"

namespace tn::distributed {
namespace {

constexpr size_t kLongestLineShown = 300;

// FNV-1a, which unlike std::hash is the same in every build.
int64_t hash_of(const std::string& text) {
  uint64_t hash = 0xcbf29ce484222325;
  for (const char letter : text) hash = (hash ^ static_cast<uint8_t>(letter)) * 0x100000001b3;
  return static_cast<int64_t>(hash);
}

std::vector<int64_t> gather_numbers(Communicator& communicator, int64_t mine) {
  std::vector<int64_t> all(communicator.size());
  to_host(all.data(),
          communicator.gather(from_host(&mine, {1}, DType::kInt64, backend_for(Device::cpu()))));
  return all;
}

// The line of `text` that starts at `start`.
std::string line_at(const std::string& text, size_t start) {
  if (start >= text.size()) return "nothing more";
  return text.substr(start, std::min(text.find('\n', start) - start, kLongestLineShown));
}

}  // namespace

std::vector<std::string> gather_texts(Communicator& communicator, const std::string& mine) {
  const std::vector<int64_t> lengths = gather_numbers(communicator, std::ssize(mine));
  const int64_t longest = std::ranges::max(lengths) + 1;
  std::string padded = mine;
  padded.resize(longest);
  const Tensor rows = communicator.gather(
      from_host(padded.data(), {longest}, DType::kUint8, backend_for(Device::cpu())));
  std::vector<std::string> texts;
  texts.reserve(lengths.size());
  for (const int64_t length : lengths) {
    texts.emplace_back(rows.data<char>() + std::ssize(texts) * longest, length);
  }
  return texts;
}

void agree(Communicator& communicator, const std::string& call) {
  const std::vector<int64_t> hashes = gather_numbers(communicator, hash_of(call));
  const auto odd = std::ranges::find_if(hashes, [&](int64_t hash) { return hash != hashes[0]; });
  if (odd == hashes.end()) return;
  const std::vector<std::string> calls = gather_texts(communicator, call + '\n');
  const auto other = odd - hashes.begin();
  const std::string& first = calls[0];
  const auto same = std::ranges::mismatch(first, calls[other]).in1 - first.begin();
  const size_t start = same == 0 ? 0 : first.rfind('\n', same - 1) + 1;
  fail(ErrorKind::kState, "the ranks disagree", start == 0 ? "" : " in " + line_at(first, 0),
       ":\n  rank 0: ", line_at(first, start), "\n  rank ", other, ": ",
       line_at(calls[other], start));
}

}  // namespace tn::distributed
