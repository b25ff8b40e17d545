// An open file of named arrays, in any of the formats. It needs no back end.
#pragma once

#include <map>
#include <mutex>

#include "base/files.h"
#include "formats/contents.h"
#include "formats/shard_index.h"

namespace tn::formats {

// Safe to use from any thread. Every failure names the file.
class WeightFile {
 public:
  // The file may also be an index of shards.
  explicit WeightFile(const Path& path);
  WeightFile(Input input, const std::string& label);

  const Contents& contents() const { return contents_; }

  // Throws unless there is such an array, with a dtype.
  const Entry& loadable(std::string_view name) const;

  // Reads the elements as `*entry.dtype`, in the file's order and the machine's order of bytes.
  void read(const Entry& entry, char* data);

  // What the message of a failure to load `entry` starts with.
  std::string place_of(const Entry& entry) const;

 private:
  void open_shards(const Path& folder, const std::vector<Placement>& placements);
  void index_entries();
  void check_text();

  std::string label_;
  std::mutex input_mutex_;
  Input input_;
  std::vector<std::unique_ptr<WeightFile>> shards_;
  Contents contents_;
  std::map<std::string_view, const Entry*> by_name_;
};

}  // namespace tn::formats
