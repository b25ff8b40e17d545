#include "graph/mxnet/symbol.h"

#include <nlohmann/json.hpp>

#include "formats/contents.h"
#include "graph/graph.h"

namespace tn::graph::mxnet {
namespace {

using Json = nlohmann::json;
using formats::expect;

constexpr int64_t kVersionWithStatistics = 900;
constexpr int64_t kVersionWithOptionalAxis = 905;

// Fills a Symbol as the text goes by, since a tree of it could take fifty times the file.
class SymbolParser final : public nlohmann::json_sax<Json> {
 public:
  Symbol finish() && {
    expect(!symbol_.nodes.empty(), "it is JSON text, but has no \"nodes\" as an MXNet symbol has");
    expect(!symbol_.heads.empty(), "it is damaged: it has no \"heads\"");
    return std::move(symbol_);
  }

  bool start_object(size_t /*count*/) override { return enter(object_here()); }
  bool start_array(size_t /*count*/) override { return enter(array_here()); }
  bool end_array() override {
    if (here() == Place::kPort) add_port();
    places_.pop_back();
    return true;
  }
  bool end_object() override {
    if (here() == Place::kNode) check_node();
    places_.pop_back();
    return true;
  }

  bool key(std::string& name) override {
    if (here() != Place::kIgnored) key_ = name;
    return true;
  }

  bool string(std::string& value) override {
    if (here() == Place::kSettings) return add_setting(value);
    if (here() == Place::kNode && key_ == "op") node().op = value;
    if (here() == Place::kNode && key_ == "name") node().name = value;
    return other_value();
  }

  bool number_unsigned(uint64_t value) override {
    if (here() == Place::kPort) {
      expect_form(value <= INT32_MAX && port_.size() < 3);
      port_.push_back(static_cast<int32_t>(value));
      return true;
    }
    if (here() == Place::kFact && key_ == "mxnet_version") {
      symbol_.version = static_cast<int64_t>(std::min<uint64_t>(value, INT32_MAX));
    }
    if (here() == Place::kFact && key_ == "is_np_shape") symbol_.has_numpy_shapes = value != 0;
    return other_value();
  }

  bool number_integer(int64_t /*value*/) override { return other_value(); }
  bool number_float(double /*value*/, const std::string& /*text*/) override {
    return other_value();
  }
  bool null() override { return other_value(); }
  bool boolean(bool /*value*/) override { return other_value(); }
  bool binary(Json::binary_t& /*value*/) override { return other_value(); }

  bool parse_error(size_t position, const std::string& /*token*/,
                   const Json::exception& /*error*/) override {
    fail(ErrorKind::kIo, "it is cut short or damaged: its JSON text breaks off at byte ", position);
  }

 private:
  enum class Place {
    kOutside,
    kTop,
    kNodes,
    kNode,
    kSettings,
    kInputs,
    kHeads,
    kPort,
    kFacts,  // what the file says of itself, as in "mxnet_version": ["int", 10901]
    kFact,
    kIgnored,
  };

  Place here() const { return places_.back(); }
  SymbolNode& node() { return symbol_.nodes.back(); }

  void expect_form(bool condition) const {
    if (condition) return;
    const bool is_in_node = std::ranges::find(places_, Place::kNode) != places_.end();
    fail(ErrorKind::kIo, "it is damaged: ", in_quotes(key_),
         is_in_node ? text(" of node ", symbol_.nodes.size() - 1) : "",
         " does not have the form that an MXNet symbol gives it");
  }

  // A value that is of no use is passed over, except in the lists that make up the graph.
  bool other_value() const {
    expect_form(here() != Place::kNodes && here() != Place::kSettings && here() != Place::kInputs &&
                here() != Place::kHeads && here() != Place::kPort);
    return true;
  }

  Place object_here() {
    if (here() == Place::kOutside) return Place::kTop;
    if (here() == Place::kTop && key_ == "attrs") return Place::kFacts;
    if (here() == Place::kNodes) {
      expect(std::ssize(symbol_.nodes) < kMostNodes, "it has more nodes than the limit of ",
             kMostNodes);
      symbol_.nodes.emplace_back();
      return Place::kNode;
    }
    if (here() == Place::kNode && (key_ == "attrs" || key_ == "attr" || key_ == "param")) {
      return Place::kSettings;
    }
    other_value();
    return Place::kIgnored;
  }

  Place array_here() {
    if (here() == Place::kTop && key_ == "nodes") return Place::kNodes;
    if (here() == Place::kTop && key_ == "heads") return Place::kHeads;
    if (here() == Place::kNode && key_ == "inputs") return Place::kInputs;
    if (here() == Place::kInputs || here() == Place::kHeads) return Place::kPort;
    if (here() == Place::kFacts) return Place::kFact;
    other_value();
    return Place::kIgnored;
  }

  bool enter(Place place) {
    expect(std::ssize(places_) <= kDeepestNesting, "its JSON text nests deeper than the limit of ",
           kDeepestNesting);
    places_.push_back(place);
    return true;
  }

  bool add_setting(const std::string& value) {
    expect(std::ssize(node().settings) < kMostSettingsOfNode, "node ", symbol_.nodes.size() - 1,
           " has more attributes than the limit of ", kMostSettingsOfNode);
    expect(++settings_ <= kMostSettings, "it has more attributes than the limit of ",
           kMostSettings);
    node().settings.emplace_back(key_, value);
    return true;
  }

  // A third number counts the writes to a variable, and follows from the graph.
  void add_port() {
    expect_form(port_.size() >= 2);
    const bool is_head = places_[places_.size() - 2] == Place::kHeads;
    std::vector<Port>& ports = is_head ? symbol_.heads : node().inputs;
    expect(std::ssize(ports) < kMostNodes, in_quotes(key_), " is longer than the limit of ",
           kMostNodes);
    ports.push_back({port_[0], port_[1]});
    port_.clear();
  }

  void check_node() {
    const int64_t index = std::ssize(symbol_.nodes) - 1;
    expect(!node().op.empty(), "it is damaged: node ", index, " has no \"op\"");
    for (const std::string* name : {&node().op, &node().name}) {
      expect(std::ssize(*name) <= formats::kLongestName, "a name of ", name->size(),
             " bytes is above the limit of ", formats::kLongestName);
      expect(formats::is_plain_text(*name), "the name ", in_quotes(*name), " holds a NUL");
    }
    for (const Port& input : node().inputs) {
      expect(input.node < index, "it is damaged: node ", index, ", ", in_quotes(node().name),
             ", reads node ", input.node, ", which does not come before it");
    }
    expect(!node().is_variable() || (node().inputs.empty() && !node().name.empty()),
           "it is damaged: node ", index, " is a variable, which needs a name and has no inputs");
  }

  Symbol symbol_;
  std::vector<Place> places_{Place::kOutside};
  std::string key_;
  std::vector<int32_t> port_;
  int64_t settings_ = 0;
};

// The oldest files leave out batch norm's moving statistics, and MXNet names them for the node.
void add_implied_statistics(Symbol& symbol) {
  std::vector<SymbolNode> nodes;
  std::vector<int32_t> moved_to;
  for (SymbolNode& node : symbol.nodes) {
    for (Port& input : node.inputs) input.node = moved_to[input.node];
    if (node.op.find("BatchNorm") != std::string::npos && node.inputs.size() == 3) {
      for (const char* part : {"moving_mean", "moving_var"}) {
        node.inputs.push_back({static_cast<int32_t>(nodes.size()), 0});
        nodes.push_back({"null", text(node.name, node.name.empty() ? "" : "_", part)});
      }
    }
    moved_to.push_back(static_cast<int32_t>(nodes.size()));
    nodes.push_back(std::move(node));
  }
  for (Port& head : symbol.heads) head.node = moved_to[head.node];
  symbol.nodes = std::move(nodes);
}

void upgrade(Symbol& symbol) {
  if (symbol.version < kVersionWithStatistics) add_implied_statistics(symbol);
  if (symbol.version >= kVersionWithOptionalAxis) return;
  for (SymbolNode& node : symbol.nodes) {
    if (node.op != "argmax" && node.op != "argmin") continue;
    std::erase(node.settings, std::pair<std::string, std::string>("axis", "-1"));
  }
  symbol.version = kVersionWithOptionalAxis;
}

std::vector<bool> needed_nodes(const Symbol& symbol, std::span<const Port> heads) {
  std::vector<bool> is_needed(symbol.nodes.size());
  for (const Port& head : heads) is_needed[head.node] = true;
  for (size_t index = symbol.nodes.size(); index-- > 0;) {
    if (!is_needed[index]) continue;
    for (const Port& input : symbol.nodes[index].inputs) is_needed[input.node] = true;
  }
  return is_needed;
}

}  // namespace

std::string_view SymbolNode::setting(std::string_view key, std::string_view otherwise) const {
  for (const auto& [name, value] : settings) {
    if (name == key) return value;
  }
  return otherwise;
}

void check_symbol_size(int64_t bytes) {
  expect(bytes <= kLongestSymbol, "it has ", bytes, " bytes, but the limit for an MXNet symbol is ",
         kLongestSymbol);
}

Symbol parse_symbol(std::string_view json) {
  check_symbol_size(std::ssize(json));
  SymbolParser parser;
  Json::sax_parse(json, &parser);
  Symbol symbol = std::move(parser).finish();
  for (const Port& head : symbol.heads) {
    expect(head.node < std::ssize(symbol.nodes), "it is damaged: an output is of node ", head.node,
           ", but it has ", symbol.nodes.size(), " nodes");
  }
  upgrade(symbol);
  return symbol;
}

std::string write_symbol(const Symbol& symbol, std::span<const Port> heads) {
  const std::vector<bool> is_needed = needed_nodes(symbol, heads);
  std::vector<int32_t> moved_to(symbol.nodes.size());
  const auto listed = [&](std::span<const Port> ports) {
    std::string list;
    for (const auto& [node, output] : ports) {
      list += text(list.empty() ? "[" : ", [", moved_to[node], ", ", output, ", 0]");
    }
    return text("[", list, "]");
  };
  const auto quoted = [](const std::string& raw) { return Json(raw).dump(); };

  std::string nodes;
  std::string variables;
  int32_t count = 0;
  for (size_t index = 0; index < symbol.nodes.size(); ++index) {
    if (!is_needed[index]) continue;
    const SymbolNode& node = symbol.nodes[index];
    std::string settings;
    for (const auto& [key, value] : node.settings) {
      settings += text(settings.empty() ? "" : ", ", quoted(key), ": ", quoted(value));
    }
    nodes += text(count == 0 ? "" : ",", "\n    {\"op\": ", quoted(node.op),
                  ", \"name\": ", quoted(node.name), ", \"attrs\": {", settings,
                  "}, \"inputs\": ", listed(node.inputs), "}");
    if (node.is_variable()) variables += text(variables.empty() ? "" : ", ", count);
    moved_to[index] = count++;
  }
  return text("{\n  \"nodes\": [", nodes, "\n  ],\n  \"arg_nodes\": [", variables,
              "],\n  \"heads\": ", listed(heads), ",\n  \"attrs\": {",
              symbol.has_numpy_shapes ? R"("is_np_shape": ["int", 1], )" : "",
              R"("mxnet_version": ["int", )", symbol.version, "]}\n}\n");
}

}  // namespace tn::graph::mxnet
