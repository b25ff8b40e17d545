#include <cmath>
#include <map>

#include "ops/rows/families.h"

namespace tenon::test {
namespace {

/// The equations that the row uses, with every axis spelt out by hand.
std::string spelt_out(const std::string& equation) {
  const std::map<std::string, std::string> forms{{"ij,jk", "ij,jk->ik"},
                                                 {"ba", "ba->ab"},
                                                 {"aB", "aB->Ba"},
                                                 {"ii", "ii->"},
                                                 {"...ij, ...jk -> ...ki", "xyij,yjk->xyki"},
                                                 {"i...,i", "ixy,i->xy"},
                                                 {"...i->i", "xi->i"}};
  return forms.contains(equation) ? forms.at(equation) : equation;
}

/// Visits every combination of the labels' values.
Outcome einsum(const Arguments& args) {
  const std::vector<Tensor>& arrays = args.items[1].tensors;
  const std::string equation = spelt_out(args.word(0));
  const size_t arrow = equation.find("->");
  std::vector<std::string> terms(1);
  for (const char letter : equation.substr(0, arrow)) {
    letter == ',' ? terms.emplace_back() : terms.back() += letter;
  }
  std::map<char, int64_t> sizes;
  for (size_t i = 0; i < arrays.size(); ++i) {
    for (size_t axis = 0; axis < terms[i].size(); ++axis) {
      int64_t& size = sizes.try_emplace(terms[i][axis], 1).first->second;
      if (arrays[i].shape[axis] != 1) size = arrays[i].shape[axis];
    }
  }
  const auto offsets = [&](const std::string& term, const Shape& shape) {
    const Ints own = row_major_strides(shape);
    Shape space;
    Ints strides;
    for (const auto& [label, size] : sizes) {
      space.push_back(size);
      strides.push_back(0);
      for (size_t axis = 0; axis < term.size(); ++axis) {
        if (term[axis] == label && shape[axis] != 1) strides.back() += own[axis];
      }
    }
    return view_offsets(space, strides);
  };

  const std::string output = equation.substr(arrow + 2);
  Shape shape;
  for (const char label : output) shape.push_back(sizes.at(label));
  const Ints targets = offsets(output, shape);
  Values products(targets.size(), 1);
  for (size_t i = 0; i < arrays.size(); ++i) {
    const Ints sources = offsets(terms[i], arrays[i].shape);
    for (size_t at = 0; at < sources.size(); ++at) products[at] *= arrays[i].values[sources[at]];
  }
  Tensor result = filled(arrays[0].dtype, shape);
  result.magnitudes = result.values;
  for (size_t at = 0; at < targets.size(); ++at) {
    result.values[targets[at]] += products[at];
    result.magnitudes[targets[at]] += std::fabs(products[at]);
  }
  return result;
}

Call on(const char* equation, const std::vector<Shape>& shapes) {
  std::vector<Argument> arrays;
  arrays.reserve(shapes.size());
  for (const Shape& shape : shapes) arrays.push_back(input(shape));
  return {word(equation), list_of(arrays)};
}

template <bool kLower>
Outcome triangle(const Arguments& args) {
  Tensor x = args.tensor(0);
  const int64_t columns = x.shape.back();
  for (int64_t i = 0; i < x.size(); ++i) {
    const int64_t above = i % columns - i / columns % x.shape[x.rank() - 2];
    if (kLower ? above > args.integer(1) : above < args.integer(1)) x.values[i] = 0;
  }
  return x;
}

Row triangle_row(const char* op, const Reference& reference) {
  return {.op = op,
          .reference = reference,
          .examples = {{input({3, 3})}, {input({2, 2, 4}), 1}, {input({4, 2}), -1}},
          .stress = {{input({3, 37, 41}), 5},
                     {input({2, 2}), int64_t{INT64_MAX}},
                     {input({2, 2}), int64_t{INT64_MIN}},
                     {input({0, 3})}},
          .refusals = {{{input({3})}, {"(3)"}}}};
}

}  // namespace

Rows einsum_rows() {
  return {{.op = "einsum",
           .reference = einsum,
           .examples = {on("ij,jk", {{2, 3}, {3, 2}}), on("iij->ji", {{2, 2, 3}})},
           .stress = {on("ba", {{2, 3}}), on("aB", {{2, 3}}), on("ii", {{4, 4}}),
                      on("...ij, ...jk -> ...ki", {{2, 1, 3, 4}, {5, 4, 2}}),
                      on("i...,i", {{3, 2, 4}, {3}}), on("...i->i", {{3, 2}}),
                      on("bhqd,bhkd->bhqk", {{2, 3, 9, 17}, {2, 3, 7, 17}}),
                      on("ij,kl,jk->li", {{5, 4}, {3, 6}, {4, 3}}), on("i,i,i->", {{5}, {5}, {1}}),
                      on("ijij,k->kj", {{2, 3, 2, 3}, {2}}), on("iii->i", {{3, 3, 3}}),
                      on(",i->i", {{}, {3}}), on("ij,jk->ik", {{2, 0}, {0, 3}}),
                      on("ij,jk->ik", {{1, 1}, {3, 1}})},
           .refusals = {{on("ij,jk", {{2, 3}, {4, 2}}), {"label j", "3", "(4, 2)"}},
                        {on("ii", {{1, 3}}), {"label i", "(1, 3)"}},
                        {on("ij", {{2, 3}, {3}}), {"1 terms", "2 arrays"}},
                        {on("ijk", {{2, 3}}), {"ijk", "rank 2"}},
                        {on("i.", {{2, 3}}), {"i.", "letters"}},
                        {on("......", {{2, 3, 4}}), {"one ellipsis"}},
                        {on("i->j", {{2}}), {"label j"}},
                        {on("i->ii", {{2}}), {"twice"}}},
           .ulps = 4,
           .takes = Takes::kNumbers},
          triangle_row("tril", triangle<true>),
          triangle_row("triu", triangle<false>)};
}

}  // namespace tenon::test
