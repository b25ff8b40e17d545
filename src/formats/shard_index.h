// The index that Hugging Face's libraries write beside the shards of a large model.
#pragma once

#include <string>
#include <vector>

#include "formats/input.h"

namespace tn::formats {

struct Placement {
  std::string array;
  std::string shard;  // the name of a file in the index's own folder
};

// The index's "weight_map", in order. It is empty if the input is anything but such an index.
std::vector<Placement> read_shard_index(Input& input);

}  // namespace tn::formats
