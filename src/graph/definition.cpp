#include "graph/definition.h"

namespace tn::graph {

void Shortfalls::check() const {
  // Only a damaged file has more.
  constexpr size_t kMostShown = 200;
  if (counts_.empty()) return;
  std::string list;
  size_t shown = 0;
  for (const auto& [what, count] : counts_) {
    if (shown == kMostShown) {
      list += text("; and ", counts_.size() - shown, " more");
      break;
    }
    list += text(shown++ == 0 ? "" : "; ", what, count > 1 ? text(" (", count, " times)") : "");
  }
  fail(ErrorKind::kUnsupported, "it needs what Tenon does not have: ", list);
}

}  // namespace tn::graph
