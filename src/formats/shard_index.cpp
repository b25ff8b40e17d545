#include "formats/shard_index.h"

#include <algorithm>
#include <nlohmann/json.hpp>

#include "formats/contents.h"

namespace tn::formats {
namespace {

using Json = nlohmann::json;

constexpr int64_t kLongestIndex = 32 << 20;
constexpr int64_t kSniffedBytes = 64;
constexpr int kDeepest = 32;

// A safetensors file can start with a brace too, but the length of its header holds a zero byte.
bool starts_as_json_object(Input& input) {
  const std::string start = input.read_text(std::min(input.size(), kSniffedBytes), "its start");
  input.seek(0, "its start");
  const size_t first = start.find_first_not_of("\xef\xbb\xbf \t\r\n");
  return first != std::string::npos && start[first] == '{' && start.find('\0') == std::string::npos;
}

void check_shard_name(const std::string& name) {
  expect(is_plain_text(name) && name.find_first_of("/\\:") == std::string::npos,
         "it names the shard ", in_quotes(name), ", but shards must lie in the index's own folder");
}

}  // namespace

std::vector<Placement> read_shard_index(Input& input) {
  if (input.size() > kLongestIndex || !starts_as_json_object(input)) return {};
  const std::string json = input.read_text(input.size(), "the index");
  input.seek(0, "its start");

  std::vector<Placement> placements;
  bool in_map = false;
  std::string array;
  // Refusing each key keeps the parser from building a tree, which could fill fifty times the file.
  const auto notice = [&](int depth, Json::parse_event_t event, const Json& found) {
    expect(depth <= kDeepest, "it is JSON text that nests deeper than the limit of ", kDeepest);
    const bool is_key = event == Json::parse_event_t::key;
    if (is_key && depth == 1) in_map = found == "weight_map";
    if (in_map && depth == 2 && is_key) {
      array = found.get<std::string>();
    } else if (in_map && depth == 2) {
      expect(found.is_string(), "its weight_map gives no file's name for ", in_quotes(array));
      expect_count(placements.size() + 1, "arrays");
      placements.push_back({array, found.get<std::string>()});
      check_shard_name(placements.back().shard);
    }
    return !is_key;
  };
  const bool is_whole = !Json::parse(json, notice, false).is_discarded();
  expect(is_whole || placements.empty(), "it is an index of shards that is cut short or damaged");
  return placements;
}

}  // namespace tn::formats
