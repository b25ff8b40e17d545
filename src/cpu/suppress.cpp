// Non-maximum suppression. Each image is handled by one thread.
//
// The boxes of a group go into a tree whose nodes bound their edges and areas. A box that is kept
// then meets only those that are near it and of about its size, so the time is not quadratic.
#include "array/families/suppress.h"

#include <cmath>

#include "array/compute.h"
#include "cpu/scratch.h"
#include "math/boxes.h"

namespace tn::cpu {
namespace {

constexpr int64_t kMostInLeaf = 16;
// With fewer boxes than this, building the trees costs more than it saves.
constexpr int64_t kLeastForTrees = 128;
// Far more than the rounding of an overlap.
constexpr double kSlack = 0.99;

template <class T>
struct Item {
  T box[4];
  int64_t rank;
};

template <class T>
T area_of(const T* box) {
  return (box[2] - box[0]) * (box[3] - box[1]);
}

template <class T>
struct Bounds {
  T box[4];
  T least_area;
  T most_area;
  int64_t last_rank;
};

// Node 1 is the root, and node n has the children 2n and 2n + 1, with half of its items each.
template <class T>
class BoxTree {
 public:
  // No leaf is less than half full.
  static int64_t most_nodes(int64_t count) { return 4 * count / kMostInLeaf + 2; }

  BoxTree(Bounds<T>* nodes, int64_t* groups, T threshold)
      : nodes_(nodes), groups_(groups), threshold_(threshold) {}

  [[gnu::noinline]] void build(int64_t node, Item<T>* items, int64_t count) {
    T lowest[4];
    T highest[4];
    std::copy_n(items[0].box, 4, lowest);
    std::copy_n(items[0].box, 4, highest);
    Bounds<T> bounds{{}, area_of(items[0].box), 0, 0};
    for (const Item<T>& item : std::span(items, count)) {
      for (int edge = 0; edge < 4; ++edge) {
        lowest[edge] = std::min(lowest[edge], item.box[edge]);
        highest[edge] = std::max(highest[edge], item.box[edge]);
      }
      bounds.least_area = std::min(bounds.least_area, area_of(item.box));
      bounds.most_area = std::max(bounds.most_area, area_of(item.box));
      bounds.last_rank = std::max(bounds.last_rank, item.rank);
    }
    std::copy_n(lowest, 2, bounds.box);
    std::copy_n(highest + 2, 2, bounds.box + 2);
    nodes_[node] = bounds;
    if (count <= kMostInLeaf) return;
    int widest = 0;
    for (int edge = 1; edge < 4; ++edge) {
      if (highest[edge] - lowest[edge] > highest[widest] - lowest[widest]) widest = edge;
    }
    const int64_t half = count / 2;
    std::nth_element(
        items, items + half, items + count,
        [widest](const Item<T>& a, const Item<T>& b) { return a.box[widest] < b.box[widest]; });
    build(2 * node, items, half);
    build(2 * node + 1, items + half, count - half);
  }

  [[gnu::noinline]] void suppress(const T* box, int64_t rank, int64_t node, const Item<T>* items,
                                  int64_t count) const {
    if (nodes_[node].last_rank <= rank || !may_overlap(box, nodes_[node])) return;
    if (count > kMostInLeaf) {
      suppress(box, rank, 2 * node, items, count / 2);
      return suppress(box, rank, 2 * node + 1, items + count / 2, count - count / 2);
    }
    for (const Item<T>& item : std::span(items, count)) {
      if (item.rank > rank && math::boxes_overlap(box, item.box, threshold_))
        groups_[item.rank] = -1;
    }
  }

 private:
  // An intersection is no larger than either box, and a union no smaller.
  bool may_overlap(const T* box, const Bounds<T>& bounds) const {
    const T both = math::shared_length(box[0], box[2], bounds.box[0], bounds.box[2]) *
                   math::shared_length(box[1], box[3], bounds.box[1], bounds.box[3]);
    return static_cast<double>(std::min(both, bounds.most_area)) /
               std::max(area_of(box), bounds.least_area) >=
           kSlack * threshold_;
  }

  Bounds<T>* nodes_;
  int64_t* groups_;
  T threshold_;
};

template <class T>
void suppress_by_pairs(int64_t* groups, const T* boxes, int64_t count, T threshold) {
  for (int64_t i = 0; i < count; ++i) {
    if (groups[i] < 0) continue;
    for (int64_t j = i + 1; j < count; ++j) {
      if (groups[j] == groups[i] && math::boxes_overlap(boxes + 4 * i, boxes + 4 * j, threshold))
        groups[j] = -1;
    }
  }
}

// The threshold is positive, so a box without a positive, finite area overlaps nothing.
template <class T>
void suppress_by_trees(int64_t* groups, const T* boxes, const int64_t* by_group, int64_t count,
                       T threshold) {
  const Scratch<Item<T>> items({count});
  const Scratch<Bounds<T>> nodes({BoxTree<T>::most_nodes(count)});
  const Scratch<int64_t> ranks({count});
  BoxTree<T> tree(nodes.data(), groups, threshold);
  for (int64_t next = 0; next < count;) {
    const int64_t group = groups[by_group[next]];
    int64_t members = 0;
    for (; next < count && groups[by_group[next]] == group; ++next) {
      const T* const box = boxes + 4 * by_group[next];
      if (group < 0 || !(box[2] > box[0] && area_of(box) > 0 && std::isfinite(area_of(box))))
        continue;
      ranks.data()[members] = by_group[next];
      items.data()[members++] = {{box[0], box[1], box[2], box[3]}, by_group[next]};
    }
    if (members > 0) tree.build(1, items.data(), members);
    for (const int64_t rank : std::span(ranks.data(), members)) {
      if (groups[rank] >= 0) tree.suppress(boxes + 4 * rank, rank, 1, items.data(), members);
    }
  }
}

void run_suppress(CpuBackend& /*device*/, const family::Suppress& call) {
  const Tensor& groups = call.groups;
  const int64_t count = groups.shape[1];
  with_floating_type(call.boxes->dtype, [&]<class T>(T /*type*/) {
    const auto threshold = static_cast<T>(call.threshold);
    const bool uses_trees = count >= kLeastForTrees && threshold >= std::numeric_limits<T>::min();
    const Tensor by_group = uses_trees ? row_major(sort(groups, 1, false).order) : Tensor();
    parallel_for(groups.shape[0], [&](int64_t image) {
      int64_t* const own = groups.data<int64_t>() + image * count;
      const T* const boxes = call.boxes->data<T>() + image * count * 4;
      if (!uses_trees) return suppress_by_pairs(own, boxes, count, threshold);
      suppress_by_trees(own, boxes, by_group.data<int64_t>() + image * count, count, threshold);
    });
  });
}

const Registration<run_suppress> kSuppressKernel;

}  // namespace
}  // namespace tn::cpu
