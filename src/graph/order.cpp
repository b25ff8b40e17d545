#include "graph/order.h"

#include <queue>
#include <unordered_map>

namespace tn::graph {

void put_in_order(Graph& graph) {
  std::vector<Node>& nodes = graph.nodes;
  std::unordered_map<ValueId, size_t> makers;
  for (size_t i = 0; i < nodes.size(); ++i) {
    for (const ValueId output : nodes[i].outputs) makers[output] = i;
  }
  std::vector<std::vector<size_t>> readers(nodes.size());
  std::vector<size_t> waiting_for(nodes.size());
  std::priority_queue<size_t, std::vector<size_t>, std::greater<>> ready;
  for (size_t i = 0; i < nodes.size(); ++i) {
    nodes[i].for_each_read([&](ValueId value) {
      const auto maker = makers.find(value);
      if (maker == makers.end()) return;
      readers[maker->second].push_back(i);
      ++waiting_for[i];
    });
    if (waiting_for[i] == 0) ready.push(i);
  }
  std::vector<Node> ordered;
  ordered.reserve(nodes.size());
  while (!ready.empty()) {
    const size_t next = ready.top();
    ready.pop();
    ordered.push_back(std::move(nodes[next]));
    for (const size_t reader : readers[next]) {
      if (--waiting_for[reader] == 0) ready.push(reader);
    }
  }
  for (size_t i = 0; i < nodes.size(); ++i) {
    if (waiting_for[i] == 0) continue;
    fail(ErrorKind::kIo, "its nodes form a cycle, which the node ", in_quotes(nodes[i].name),
         " is in or depends on");
  }
  nodes = std::move(ordered);
}

}  // namespace tn::graph
