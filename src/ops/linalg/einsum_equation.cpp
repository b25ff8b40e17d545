#include "ops/linalg/einsum_equation.h"

#include <algorithm>
#include <map>

#include "base/error.h"

namespace tn {
namespace {

constexpr std::string_view kEllipsis = "...";
constexpr std::string_view kArrow = "->";

bool has_ellipsis(std::string_view term) { return term.find(kEllipsis) != std::string_view::npos; }

int letters_in(std::string_view term) {
  return static_cast<int>(term.size() - (has_ellipsis(term) ? kEllipsis.size() : 0));
}

void append(Dims& labels, int64_t label) {
  require(labels.size() < kMaxRank, "a rank is above the limit of ", kMaxRank);
  labels.push_back(label);
}

Dims labels_of(std::string_view term, int hidden_axes) {
  Dims labels;
  const size_t ellipsis = term.find(kEllipsis);
  for (size_t at = 0; at < term.size(); ++at) {
    const char letter = term[at];
    if (at == ellipsis) {
      for (int label = -hidden_axes; label < 0; ++label) append(labels, label);
      at += kEllipsis.size() - 1;
      continue;
    }
    require((letter >= 'a' && letter <= 'z') || (letter >= 'A' && letter <= 'Z'), "the term ",
            in_quotes(term), " may hold only letters and one ellipsis");
    append(labels, letter);
  }
  return labels;
}

std::vector<std::string_view> split_at_commas(std::string_view text) {
  std::vector<std::string_view> terms;
  for (size_t comma = 0; comma != std::string_view::npos; text.remove_prefix(comma + 1)) {
    comma = text.find(',');
    terms.push_back(text.substr(0, comma));
  }
  return terms;
}

}  // namespace

EinsumEquation::EinsumEquation(std::string_view equation, std::span<const int> ranks) {
  std::string compact(equation);
  std::erase(compact, ' ');
  const size_t arrow = compact.find(kArrow);
  const auto terms = split_at_commas(std::string_view(compact).substr(0, arrow));
  require(terms.size() == ranks.size(), "the equation ", in_quotes(equation), " has ", terms.size(),
          " terms, but there are ", ranks.size(), " arrays");

  int most_hidden = 0;
  std::map<int64_t, int> uses;
  for (size_t i = 0; i < terms.size(); ++i) {
    const int hidden = has_ellipsis(terms[i]) ? std::max(ranks[i] - letters_in(terms[i]), 0) : 0;
    inputs.push_back(labels_of(terms[i], hidden));
    require(inputs[i].size() == ranks[i], "the term ", in_quotes(terms[i]), " does not fit array ",
            i, ", of rank ", ranks[i]);
    most_hidden = std::max(most_hidden, hidden);
    for (const int64_t label : inputs[i]) ++uses[label];
  }

  if (arrow == std::string::npos) {
    for (const auto& [label, count] : uses) {
      if (label < 0 || count == 1) append(output, label);
    }
    return;
  }
  output = labels_of(std::string_view(compact).substr(arrow + kArrow.size()), most_hidden);
  for (const int64_t label : output) {
    require(uses.contains(label), "the result has ", label_name(label), ", but no term does");
    require(std::ranges::count(output, label) == 1, "the result has ", label_name(label), " twice");
  }
}

std::string label_name(int64_t label) {
  return label < 0 ? "an axis under the ellipsis"
                   : "the label " + std::string(1, static_cast<char>(label));
}

}  // namespace tn
