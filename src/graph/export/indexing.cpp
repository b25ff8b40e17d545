// Slicing and indexing in ONNX. An op that stores reads the elements' positions as its twin would
// read the elements, and scatters to those.
#include "graph/export/step.h"

namespace tn::graph::exporting {
namespace {

Term indices(const Step& step, int place) { return step.as(place, DType::kInt64); }

// An end that the traced batches were too small to reach would act only in the exported file, where
// the sizes that the network then worked out from the result would be wrong.
void check_end(const Size& end, const Size& size) {
  // What TensorFlow's converter writes for no end at all.
  constexpr int64_t kOpenEnd = 1'000'000'000;
  const int64_t largest = size.in_run.back();
  const int64_t last = end.in_run.back();
  const bool is_open = last >= kOpenEnd || last <= -kOpenEnd;
  if (!size.is_fixed() && end.is_fixed() && !is_open && std::abs(last) >= largest) {
    refuse("with an end that lies beyond the batch");
  }
}

// `place` is that of the starts.
Term sliced(const Step& step, Term x, int place) {
  const Sizes shape = step.shape(0);
  const Sizes all_starts = step.sizes(place);
  const Sizes all_stops = step.sizes(place + 1);
  Sizes starts;
  Sizes stops;
  Sizes axes;
  Sizes steps;
  for (int axis = 0; axis < std::ssize(all_starts); ++axis) {
    const int64_t stride = step.has(place + 2) ? step.integers(place + 2)[axis] : 1;
    const Size stop = stride > 0 && all_stops[axis] == shape[axis] ? INT64_MAX : all_stops[axis];
    check_end(all_starts[axis], shape[axis]);
    check_end(stop, shape[axis]);
    if (stride == 1 && all_starts[axis] == 0 && stop == INT64_MAX) continue;
    starts.push_back(all_starts[axis]);
    stops.push_back(stop);
    axes.emplace_back(axis);
    steps.emplace_back(stride);
  }
  if (axes.empty()) return x;
  return node("Slice",
              {x, step.vector(starts), step.vector(stops), step.vector(axes), step.vector(steps)});
}

Terms split(const Step& step) {
  const int axis = step.axis(2);
  Sizes ends = step.sizes(1);
  for (const Size& end : ends) check_end(end, step.shape(0)[axis]);
  ends.insert(ends.begin(), 0);
  ends.emplace_back(INT64_MAX);
  Terms pieces;
  for (size_t i = 0; i + 1 < ends.size(); ++i) {
    pieces.push_back(node("Slice", {step[0], step.vector({ends[i]}), step.vector({ends[i + 1]}),
                                    step.vector({axis})}));
  }
  return pieces;
}

// NumPy's advanced indexing. `place` is that of the list of indices.
Term indexed(const Step& step, Term x, int place) {
  for (const Term item : step.list(place)) {
    if (item.dtype == DType::kBool) refuse("with a mask");
  }
  Terms picks = step.list(place, DType::kInt64);
  const int rank = step.rank(0);
  const int count = static_cast<int>(picks.size());
  const Dims axes = step.has(place + 1) ? step.axes(place + 1) : axes_between(0, count);
  const bool stays = !step.flag(place + 2) && axes.back() - axes[0] == count - 1;
  if (count == 1 && stays) return node("Gather", {x, picks[0]}, {{"axis", axes[0]}});

  Term total = picks[0];
  int pick_rank = step.rank(place);
  for (int i = 1; i < count; ++i) {
    total = total + picks[i];
    pick_rank = std::max(pick_rank, step.rank(place, i));
  }
  const Term common_shape = shape_of(total);
  for (Term& pick : picks) pick = unsqueeze(expand(pick, common_shape), {pick_rank});
  Dims order = axes;
  for (int axis = 0; axis < rank; ++axis) {
    if (std::ranges::count(axes, axis) == 0) order.push_back(axis);
  }
  const Term in_front = node("GatherND", {permute(x, order), concatenate(picks, pick_rank)});
  const int leading = stays ? static_cast<int>(axes[0]) : 0;
  return permute(in_front, joined(joined(axes_between(pick_rank, pick_rank + leading),
                                         axes_between(0, pick_rank)),
                                  axes_between(pick_rank + leading, pick_rank + rank - count)));
}

// Broadcasts x and the indices on all axes but one.
Term along_axis(const Step& step, Term x, int axis) {
  Sizes x_spread = step.shape(1);
  Sizes index_spread = step.shape(0);
  x_spread[axis] = index_spread[axis] = 1;
  Term places = indices(step, 1);
  if (x_spread != index_spread) {
    x = expand(x, step.vector(x_spread));
    places = expand(places, step.vector(index_spread));
  }
  return node("GatherElements", {x, places}, {{"axis", axis}});
}

// The row-major position of each element of the first argument.
Term element_positions(const Step& step) {
  return reshape(positions(node("Size", {step[0]}).typed(DType::kInt64)), shape_of(step[0]));
}

Term stored(const Step& step, Term places, Term values, bool accumulate) {
  const Terms inputs{flatten(step.wide(0)), flatten(places),
                     flatten(expand(values, shape_of(places)))};
  const Term flat = node_with_results(1, "ScatterElements", inputs,
                                      {{"reduction", accumulate ? "add" : "none"}})[0];
  return reshape(flat, shape_of(step[0]));
}

// Converted to x's dtype before any sum.
Term new_elements(const Step& step, int place) {
  return cast(step.as(place, step.result_dtype()), compute_type(step.result_dtype()));
}

Term set_index(const Step& step) {
  const Terms picks = step.list(2);
  if (picks.size() == 1 && picks[0].dtype == DType::kBool && step.rank(1) == 0 && !step.flag(5)) {
    const int first = step.has(3) ? static_cast<int>(step.axes(3)[0]) : 0;
    const Term mask = unsqueeze(picks[0], axes_between(step.rank(2), step.rank(0) - first));
    const Term value = new_elements(step, 1);
    return where(mask, value, step.wide(0));
  }
  const Term places = indexed(step, element_positions(step), 2);
  return stored(step, places, new_elements(step, 1), step.flag(5));
}

Term put(const Step& step) {
  const Term places = indices(step, 1);
  const Term values = new_elements(step, 2);
  const bool has_one_for_each =
      step.is_array(2) && product(step.shape(2)) == product(step.shape(1));
  return stored(step, places, has_one_for_each ? reshape(values, shape_of(places)) : values,
                step.flag(3));
}

Term scatter(const Step& step) {
  const Term places =
      node("GatherElements", {element_positions(step), indices(step, 1)}, {{"axis", step.axis(3)}});
  Term values = new_elements(step, 2);
  if (step.rank(2) > 0) {
    values = node("Slice", {values, step.vector(Sizes(step.rank(2), 0)), shape_of(places)});
  }
  return stored(step, places, values, step.flag(4));
}

Term sequence_mask(const Step& step) {
  const DType counting = compute_type(step[1].dtype);
  const Term steps = cast(positions(step.number(step.shape(0)[1])), counting);
  const Term inside = compare("Less", steps, unsqueeze(step.as(1, counting), {1}));
  const Terms sides{step.wide(0), new_elements(step, 2)};
  return where(unsqueeze(inside, axes_between(2, step.rank(0))), sides[0], sides[1]);
}

const TranslationDefinitions kIndexing([](Translations& all) {
  all.define("slice", [](const Step& step) { return sliced(step, step[0], 1); });
  all.define("split", split);
  all.define("take", [](const Step& step) {
    if (!step.has(2)) return node("Gather", {flatten(step[0]), indices(step, 1)});
    return node("Gather", {step[0], indices(step, 1)}, {{"axis", step.axis(2)}});
  });
  all.define("embedding", [](const Step& step) {
    return node("Gather", {step[1], indices(step, 0)});
  });
  all.define("take_along_axis",
             [](const Step& step) { return along_axis(step, step[0], step.axis(2)); });
  all.define("gather", [](const Step& step) {
    return node("GatherElements", {step[0], indices(step, 1)}, {{"axis", step.axis(2)}});
  });
  all.define("gather_nd", [](const Step& step) {
    const int rank = step.rank(1);
    return node("GatherND", {step[0], permute(indices(step, 1), moving_axis(rank, 0, rank - 1))});
  });
  all.define("index", [](const Step& step) { return indexed(step, step[0], 1); });
  all.define("one_hot", [](const Step& step) {
    const Term classes = positions(step.as(1, DType::kInt64));
    return compare("Equal", unsqueeze(indices(step, 0), {step.rank(0)}), classes);
  });
  all.define("sequence_mask", sequence_mask);

  all.define("set_slice", [](const Step& step) {
    const Term places = sliced(step, element_positions(step), 2);
    return stored(step, places, new_elements(step, 1), false);
  });
  all.define("set_index", set_index);
  all.define("put", put);
  all.define("put_along_axis", [](const Step& step) {
    const Term places = along_axis(step, element_positions(step), step.axis(3));
    return stored(step, places, new_elements(step, 2), step.flag(4));
  });
  all.define("scatter", scatter);
});

}  // namespace
}  // namespace tn::graph::exporting
