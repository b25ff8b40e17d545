// Einstein summation, as a series of batched matrix products.
#include <algorithm>
#include <map>

#include "array/compute.h"
#include "autograd/composite.h"
#include "autograd/conversions.h"
#include "dispatch/registry.h"
#include "ops/core/reductions.h"
#include "ops/core/shapes.h"
#include "ops/indexing/planes.h"
#include "ops/linalg/einsum_equation.h"
#include "ops/linalg/matmul.h"

namespace tn {
namespace {

// The order of the products is searched for in time that grows with the fourth power of this.
constexpr size_t kMostArrays = 32;

using Sizes = std::map<int64_t, int64_t>;

int place_of(const Dims& labels, int64_t label) {
  return static_cast<int>(std::ranges::find(labels, label) - labels.begin());
}

bool has(const Dims& labels, int64_t label) { return place_of(labels, label) < labels.size(); }

Dims joined(std::initializer_list<Dims> parts) {
  Dims all;
  for (const Dims& part : parts) {
    require(all.size() + part.size() <= kMaxRank, "a partial product's rank is above the limit of ",
            kMaxRank);
    for (const int64_t label : part) all.push_back(label);
  }
  return all;
}

struct Term {
  Value value;
  Dims labels;

  Value in_order(const Dims& wanted) const {
    Dims order;
    for (const int64_t label : wanted) order.push_back(place_of(labels, label));
    return permute(value, order);
  }
};

// With each label once, and with no axis of size 1, which leaves nothing to broadcast.
Term simplified(Term term) {
  for (int axis = term.labels.size() - 1; axis >= 0; --axis) {
    if (term.value.shape[axis] != 1) continue;
    Dims shape = term.value.shape;
    shape.erase(axis);
    term.value = reshape_to(term.value, shape);
    term.labels.erase(axis);
  }
  for (int axis = 0; axis < term.labels.size(); ++axis) {
    const int64_t label = term.labels[axis];
    const int first = place_of(term.labels, label);
    if (first == axis) continue;
    term.value = diagonal(term.value, 0, first, axis);
    term.labels.erase(axis);
    term.labels.erase(first);
    term.labels.push_back(label);
    axis = -1;
  }
  return term;
}

class Contraction {
 public:
  Contraction(const EinsumEquation& equation, const Sizes& sizes, Values arrays, DType compute)
      : output_(equation.output), sizes_(sizes) {
    for (size_t i = 0; i < arrays.size(); ++i) {
      terms_.push_back(simplified({astype(arrays[i], compute), equation.inputs[i]}));
    }
  }

  Value result() {
    for (size_t i = 0; i < terms_.size(); ++i) sum_private_axes(i);
    while (terms_.size() > 1) {
      const auto [first, second] = cheapest_pair();
      terms_[first] = product(first, second);
      terms_.erase(terms_.begin() + static_cast<ptrdiff_t>(second));
    }
    Dims order;
    for (const int64_t label : output_) {
      if (has(terms_[0].labels, label)) order.push_back(label);
    }
    return reshape_to(terms_[0].in_order(order), shape_of(output_));
  }

 private:
  // Whether the result has the label, or any term but these two.
  bool outlives(int64_t label, size_t first, size_t second) const {
    for (size_t i = 0; i < terms_.size(); ++i) {
      if (i != first && i != second && has(terms_[i].labels, label)) return true;
    }
    return has(output_, label);
  }

  Dims shape_of(Dims labels) const {
    for (int64_t& label : labels) label = sizes_.at(label);
    check_shape(labels);
    return labels;
  }

  void sum_private_axes(size_t index) {
    Term& term = terms_[index];
    Dims kept;
    Dims summed;
    for (int axis = 0; axis < term.labels.size(); ++axis) {
      const int64_t label = term.labels[axis];
      outlives(label, index, index) ? kept.push_back(label) : summed.push_back(axis);
    }
    if (!summed.empty()) term = {sum(term.value, summed), kept};
  }

  // The two terms whose product is smallest.
  std::pair<size_t, size_t> cheapest_pair() const {
    std::pair<size_t, size_t> best{0, 1};
    double least = -1;
    for (size_t second = 1; second < terms_.size(); ++second) {
      for (size_t first = 0; first < second; ++first) {
        double elements = 1;
        for (const auto& [label, size] : sizes_) {
          const bool is_used =
              has(terms_[first].labels, label) || has(terms_[second].labels, label);
          if (is_used && outlives(label, first, second)) elements *= static_cast<double>(size);
        }
        if (least >= 0 && elements >= least) continue;
        best = {first, second};
        least = elements;
      }
    }
    return best;
  }

  Term product(size_t first, size_t second) const {
    const Term& a = terms_[first];
    const Term& b = terms_[second];
    Dims batch;
    Dims rows;
    Dims inner;
    Dims columns;
    for (const int64_t label : a.labels) {
      Dims& group = !has(b.labels, label) ? rows : outlives(label, first, second) ? batch : inner;
      group.push_back(label);
    }
    for (const int64_t label : b.labels) {
      if (!has(a.labels, label)) columns.push_back(label);
    }
    const auto matrices = [&](const Term& term, const Dims& down, const Dims& across) {
      return reshape_to(term.in_order(joined({batch, down, across})),
                        {element_count(shape_of(batch)), element_count(shape_of(down)),
                         element_count(shape_of(across))});
    };
    const Dims labels = joined({batch, rows, columns});
    const Dims shape = shape_of(labels);
    return {reshape_to(matmul(matrices(a, rows, inner), matrices(b, inner, columns)), shape),
            labels};
  }

  const Dims& output_;
  const Sizes& sizes_;
  std::vector<Term> terms_;
};

Sizes sizes_of(const EinsumEquation& equation, Values arrays) {
  Sizes sizes;
  for (size_t i = 0; i < arrays.size(); ++i) {
    const Dims& labels = equation.inputs[i];
    for (int axis = 0; axis < labels.size(); ++axis) {
      const int64_t size = arrays[i].shape[axis];
      int64_t& known = sizes.try_emplace(labels[axis], size).first->second;
      // An axis of size 1 broadcasts against another array's, but not against its own array's.
      const bool is_square = size == arrays[i].shape[place_of(labels, labels[axis])];
      require(is_square && (size == known || size == 1 || known == 1), label_name(labels[axis]),
              " has the size ", known, ", but array ", i, " is ", arrays[i].shape);
      if (known == 1) known = size;
    }
  }
  return sizes;
}

Value einsum(std::string_view text, Values arrays) {
  require(!arrays.empty() && arrays.size() <= kMostArrays, "needs from 1 to ", kMostArrays,
          " arrays, but got ", arrays.size());
  std::vector<int> ranks;
  DType dtype = DType::kBool;
  for (const Value& array : arrays) {
    ranks.push_back(array.rank());
    dtype = promote(dtype, array.dtype);
  }
  require(dtype != DType::kBool, "is not defined for bool; convert the arrays with astype");
  const EinsumEquation equation(text, ranks);
  return saving_narrow(
      arrays, [equation, sizes = sizes_of(equation, arrays), dtype](Values inputs) {
        return astype(Contraction(equation, sizes, inputs, compute_type(dtype)).result(), dtype);
      });
}

const OpDefinitions kEinsumOps([](Registry& registry) {
  registry.define(
      "einsum(equation, arrays)", einsum, kDifferentiable,
      "NumPy's Einstein summation of up to 32 arrays, such as \"bij,bjk->bik\", with diagonals, "
      "ellipses and broadcasting. The pair with the smallest product is multiplied first.");
});

}  // namespace
}  // namespace tn
