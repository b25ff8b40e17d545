#include "formats/weight_file.h"

#include <algorithm>

#include "formats/recognize.h"

namespace tn::formats {
namespace {

constexpr size_t kNamesShown = 8;

Input open(const Path& path) {
  return within("cannot load " + in_quotes_path(path),
                [&] { return open_input(path, "model.safetensors"); });
}

}  // namespace

WeightFile::WeightFile(const Path& path) : label_(in_quotes_path(path)), input_(open(path)) {
  within("cannot load " + label_, [&] {
    const std::vector<Placement> placements = read_shard_index(input_);
    if (placements.empty()) {
      contents_ = read_contents(input_);
    } else {
      open_shards(path.parent_path(), placements);
    }
    index_entries();
  });
}

WeightFile::WeightFile(Input input, const std::string& label)
    : label_(label), input_(std::move(input)) {
  within("cannot load " + label, [&] {
    contents_ = read_contents(input_);
    index_entries();
  });
}

// A shard is opened as a plain file, so it cannot be an index in its turn.
void WeightFile::open_shards(const Path& folder, const std::vector<Placement>& placements) {
  std::map<std::string_view, size_t> numbers;
  for (const auto& [array, shard_name] : placements) {
    const auto [number, is_new] = numbers.try_emplace(shard_name, shards_.size());
    if (is_new) {
      const Path path = folder / to_path(shard_name);
      shards_.push_back(std::make_unique<WeightFile>(open(path), in_quotes_path(path)));
    }
    const auto& in_shard = shards_[number->second]->by_name_;
    const auto found = in_shard.find(array);
    expect(found != in_shard.end(), "it places ", in_quotes(array), " in ", in_quotes(shard_name),
           ", which has no such array");
    contents_.entries.push_back(*found->second);
    contents_.entries.back().shard = number->second;
  }
  contents_.format = shards_.front()->contents_.format;
  contents_.metadata = shards_.front()->contents_.metadata;
}

void WeightFile::index_entries() {
  check_text();
  for (const Entry& entry : contents_.entries) {
    expect(by_name_.emplace(entry.name, &entry).second, "two arrays are named ",
           in_quotes(entry.name));
  }
}

void WeightFile::check_text() {
  for (const Entry& entry : contents_.entries) {
    expect(std::ssize(entry.name) <= kLongestName, "a name of ", entry.name.size(),
           " bytes is above the limit of ", kLongestName);
    expect(is_plain_text(entry.name), "the name ", in_quotes(entry.name),
           " holds a NUL or is not UTF-8");
  }
  for (const auto& [key, value] : contents_.metadata) {
    expect(is_plain_text(key) && is_plain_text(value), "the metadata ", in_quotes(key),
           " holds a NUL");
  }
}

std::string WeightFile::place_of(const Entry& entry) const {
  return text("cannot load ", in_quotes(entry.name), " from ", label_);
}

const Entry& WeightFile::loadable(std::string_view name) const {
  const auto found = by_name_.find(name);
  if (found == by_name_.end()) {
    const std::vector<Entry>& entries = contents_.entries;
    std::string names;
    for (size_t i = 0; i < std::min(entries.size(), kNamesShown); ++i) {
      names += text(i == 0 ? ": " : ", ", in_quotes(entries[i].name));
    }
    fail(ErrorKind::kArgument, label_, " has no array named ", in_quotes(name), "; it has ",
         entries.size(), names, entries.size() > kNamesShown ? ", ..." : "");
  }
  const Entry& entry = *found->second;
  if (!entry.dtype) {
    fail(ErrorKind::kUnsupported, place_of(entry), ": its elements are of type ", entry.type_name,
         ", which Tenon lacks; save it as numbers of another type");
  }
  return entry;
}

void WeightFile::read(const Entry& entry, char* data) {
  if (!shards_.empty()) return shards_[entry.shard]->read(entry, data);
  const std::span<char> bytes(data, *entry.bytes);
  within(place_of(entry), [&] {
    const std::lock_guard lock(input_mutex_);
    if (entry.member) {
      ZipReader reader(input_, *entry.member);
      reader.read_text(entry.offset, "the header");
      reader.read(bytes, "the data");
    } else {
      input_.seek(entry.offset, "the data");
      input_.read(bytes, "the data");
    }
  });
  if (entry.swap_width > 1) {
    for (size_t at = 0; at < bytes.size(); at += entry.swap_width) {
      std::reverse(data + at, data + at + entry.swap_width);
    }
  }
  if (entry.float8 != nullptr) {
    widen_in_place(*entry.float8, {reinterpret_cast<uint16_t*>(data), bytes.size()});
  }
  if (entry.dtype == DType::kBool) {
    for (char& byte : bytes) byte = byte != 0 ? 1 : 0;
  }
}

}  // namespace tn::formats
