// Folds lines of elements with teams of threads: see Teams in params.h. The order of operations
// follows from the shape alone, and nothing is atomic, so every run gives the same bits.
#pragma once

#include "cuda/kernels/common.cuh"

namespace tn::cuda {

template <class State>
__forceinline__ State exchange(State own, int distance) {
  constexpr int kWords = sizeof(State) / sizeof(unsigned);
  union {
    State state;
    unsigned words[kWords];
  } both{own};
#pragma unroll
  for (int i = 0; i < kWords; ++i) {
    both.words[i] = __shfl_xor_sync(0xFFFFFFFF, both.words[i], distance);
  }
  return both.state;
}

// Gives each thread the merge of its team's states: by shuffles within a warp, and through shared
// memory between warps. Every thread of the block has to call it.
template <class State, class Merge>
__forceinline__ State merge_team(const Teams& teams, State state, Merge merge) {
  __shared__ State states[kBlockThreads];
  const int span = teams.step * teams.lanes;
  int distance = teams.step;
  for (; distance < span && distance < kWarpThreads; distance *= 2) {
    state = merge(state, exchange(state, distance));
  }
  if (distance == span) return state;
  states[threadIdx.x] = state;
  __syncthreads();
  const int first = threadIdx.x & ~(span - distance);
  state = states[first];
#pragma unroll 1
  for (int other = distance; other < span; other += distance) {
    state = merge(state, states[first + other]);
  }
  __syncthreads();
  return state;
}

// A thread's share of one piece of a line: elements first, first + lanes, ... before `end`.
struct Share {
  Int line;
  Int piece;
  Int first;
  Int end;
  bool leads;  // true for one thread of each team
};

// All threads of a block call `body` equally often. Those past the last line get an empty share.
template <class Body>
__forceinline__ void for_each_share(const Teams& teams, Body body) {
  const int lane_bits = __popc(teams.lanes - 1);
  const int lane = (threadIdx.x >> __popc(teams.step - 1)) & (teams.lanes - 1);
  const int team = teams.step == 1 ? threadIdx.x >> lane_bits : threadIdx.x & (teams.step - 1);
#pragma unroll 1
  for (Int job = blockIdx.x; job < teams.jobs; job += gridDim.x) {
    Int group = job;
    const Int piece = split_off(group, teams.pieces);
    const Int line = group * (kBlockThreads >> lane_bits) + team;
    const Int start = piece * teams.piece_length;
    const bool exists = line < teams.lines;
    body(Share{exists ? line : 0, piece, start + lane,
               exists ? least(start + teams.piece_length, teams.length) : 0, exists && lane == 0});
  }
}

// A thread asks for several elements before it needs the first, to hide the wait for memory.
inline constexpr int kLoadsAtOnce = 4;

template <bool kMayFinish, class Folder>
__forceinline__ void finish_share(const Fold& fold, const Teams& teams, const Share& share,
                                  const Folder& folder, Int line, typename Folder::State state) {
  using State = typename Folder::State;
  static_assert(sizeof(State) <= kMostStateBytes);
  state = merge_team(teams, state, [](State a, State b) { return Folder::merge(a, b); });
  if (!share.leads) return;
  if (kMayFinish && fold.states == nullptr) {
    folder.finish(line, state);
  } else {
    static_cast<State*>(fold.states)[line * teams.pieces.value + share.piece] = state;
  }
}

// A Folder is made from the parameters, a line and its offset. It has an Item and a State, and
// fetch(offset), identity(), add(state, item, place), merge(a, b) and finish(line, state).
template <class Folder, class Params>
__forceinline__ void fold_lines(const Params& p) {
  using State = typename Folder::State;
  const Fold& fold = p.fold;
  for_each_share(fold.teams, [&](const Share& share) {
    const Int base = locate<1>(fold.across, share.line).of[0];
    const Folder folder(p, share.line, base);
    State state = Folder::identity();
    for (Int first = share.first; first < share.end; first += kLoadsAtOnce * fold.teams.lanes) {
      typename Folder::Item items[kLoadsAtOnce]{};
#pragma unroll
      for (int i = 0; i < kLoadsAtOnce; ++i) {
        const Int place = first + i * fold.teams.lanes;
        if (place < share.end) items[i] = folder.fetch(base + locate<1>(fold.along, place).of[0]);
      }
#pragma unroll
      for (int i = 0; i < kLoadsAtOnce; ++i) {
        const Int place = first + i * fold.teams.lanes;
        if (place < share.end) folder.add(state, items[i], place);
      }
    }
    finish_share<true>(fold, fold.teams, share, folder, share.line, state);
  });
}

// The same in vectors and 32 bits, for folds that ignore an element's place. A Folder also has
// Items, which fetch_vector(p, offset) reads and item(items, lane) takes apart. With kAcross, each
// lane is a line of its own, and finishing them all is left to merge_pieces().
template <class Folder, bool kAcross, class Params, int... kLines>
__forceinline__ void fold_vectors_of(const Params& p) {
  constexpr int kCount = sizeof...(kLines);
  const VectorFold& fold = p.fold.vectors;
  for_each_share(fold.teams, [&](const Share& share) {
    const Int base = locate<1>(fold.across, static_cast<unsigned>(share.line)).of[0];
    const Int line = share.line * kCount;
    const Folder folders[] = {Folder(p, line + kLines, base + kLines)...};
    typename Folder::State states[] = {(void(kLines), Folder::identity())...};
    const auto end = static_cast<unsigned>(share.end);
    const unsigned step = fold.teams.lanes;
#pragma unroll 1
    for (auto first = static_cast<unsigned>(share.first); first < end;
         first += kLoadsAtOnce * step) {
      typename Folder::Items items[kLoadsAtOnce];
#pragma unroll
      for (int i = 0; i < kLoadsAtOnce; ++i) {
        // Past the end, the first is read again, which spares a branch.
        const unsigned place = first + i * step < end ? first + i * step : first;
        items[i] = Folder::fetch_vector(p, base + locate<1>(fold.along, place).of[0]);
      }
#pragma unroll
      for (int i = 0; i < kLoadsAtOnce; ++i) {
        if (first + i * step >= end) continue;
#pragma unroll
        for (int lane = 0; lane < kVectorLanes; ++lane) {
          const int own = kAcross ? lane : 0;
          folders[own].add(states[own], Folder::item(items[i], lane), 0);
        }
      }
    }
    (finish_share<!kAcross>(p.fold, fold.teams, share, folders[kLines], line + kLines,
                            states[kLines]),
     ...);
  });
}

template <class Folder, int kForm, class Params>
__forceinline__ void fold_in_form(const Params& p) {
  if constexpr (kForm == kElements) {
    fold_lines<Folder>(p);
  } else if constexpr (kForm == kVectorsAlong) {
    fold_vectors_of<Folder, false, Params, 0>(p);
  } else if constexpr (kVectorLanes == 2) {
    fold_vectors_of<Folder, true, Params, 0, 1>(p);
  } else if constexpr (kVectorLanes == 4) {
    fold_vectors_of<Folder, true, Params, 0, 1, 2, 3>(p);
  } else {
    fold_vectors_of<Folder, true, Params, 0, 1, 2, 3, 4, 5, 6, 7>(p);
  }
}

template <class Folder, class Params>
__forceinline__ void merge_pieces(const Params& p) {
  using State = typename Folder::State;
  const Fold& fold = p.fold;
  for_each_share(fold.merging, [&](const Share& share) {
    const State* pieces =
        static_cast<const State*>(fold.states) + share.line * fold.teams.pieces.value;
    State state = Folder::identity();
#pragma unroll 1
    for (Int piece = share.first; piece < share.end; piece += fold.merging.lanes) {
      state = Folder::merge(state, pieces[piece]);
    }
    state = merge_team(fold.merging, state, [](State a, State b) { return Folder::merge(a, b); });
    if (!share.leads) return;
    Folder(p, share.line, locate<1>(fold.across, share.line).of[0]).finish(share.line, state);
  });
}

}  // namespace tn::cuda
