// A warp runs as far as it can, lane by lane and through its shuffles, before the next one starts,
// which is the order that best shows a missing barrier. Threads are plain calls on one stack until
// one has to wait: it then keeps that stack, and the others go on with a new one.
#include "sim/core/scheduler.h"

#include <sys/mman.h>

#include <cstdint>

#include "sim/core/arithmetic.h"
#include "sim/core/settings.h"
#include "sim/core/trap.h"

// Saves this fiber in *from, and resumes `to`. swapcontext would make a system call each time.
extern "C" void sim_switch_fiber(void** from, void* to);
asm(R"(
  .pushsection .text
  .type sim_switch_fiber, @function
sim_switch_fiber:
  pushq %rbp; pushq %rbx; pushq %r12; pushq %r13; pushq %r14; pushq %r15
  movq %rsp, (%rdi)
  movq %rsi, %rsp
  popq %r15; popq %r14; popq %r13; popq %r12; popq %rbx; popq %rbp
  ret
  .popsection
)");

namespace sim {
namespace {

using tenon_sim_abi::Exchange;
using tenon_sim_abi::Index;

constexpr int kMaxThreads = 1024;
constexpr int kLanes = 32;
constexpr int kNone = -1;
constexpr size_t kStackSize = size_t{256} << 10;
constexpr size_t kStackGuard = size_t{64} << 10;

struct Thread {
  Index index;
  int site;     // of the barrier that it waits at
  void* fiber;  // set while it waits
  char* stack;
  Exchange kind;
  unsigned mask;
  int source;
  unsigned long long offered, received;
};

// One bit a lane.
struct Warp {
  unsigned ready, exchanging, at_barrier;
};

Thread threads[kMaxThreads];
Warp warps[kMaxThreads / kLanes];
char* stacks[kMaxThreads + 1];  // the tops of those made so far
char* free_stacks[kMaxThreads + 1];
int stack_count = 0;

struct {
  const tenon_sim_abi::Kernel* kernel;
  tenon_sim_abi::State* state;
  const void* parameter;
  bool reverse;
  uint64_t blocks, blocks_started;
  int thread_count, warp_count;
  int turn, warp;  // how many warps have had their turn, and whose it is
  int current;
  int free_count;
  char* stack;
  void* host;
} run;

void give_turn(int turn) {
  run.turn = turn;
  run.warp = run.reverse ? run.warp_count - 1 - turn : turn;
}

bool start_block() {
  if (run.blocks_started == run.blocks) return false;
  const uint64_t order = run.blocks_started++;
  const uint64_t block = run.reverse ? run.blocks - 1 - order : order;
  const Index grid = run.state->grid_size;
  run.state->block = {static_cast<unsigned>(block % grid.x),
                      static_cast<unsigned>(block / grid.x % grid.y),
                      static_cast<unsigned>(block / grid.x / grid.y)};
  poison(run.kernel->shared_begin, run.kernel->shared_end - run.kernel->shared_begin);
  for (int warp = 0; warp < run.warp_count; ++warp) {
    const int lanes = run.thread_count - warp * kLanes;
    warps[warp] = {lanes >= kLanes ? ~0u : (1u << lanes) - 1, 0, 0};
  }
  give_turn(0);
  return true;
}

// Completes the exchanges whose lanes have all arrived. No lane of the warp can run.
void complete_exchanges() {
  Warp& warp = warps[run.warp];
  Thread* lanes = &threads[run.warp * kLanes];
  unsigned missing = 0, missing_from = 0;
  for (unsigned left = warp.exchanging; left;) {
    const Thread& first = lanes[__builtin_ctz(left)];
    unsigned group = 0, votes = 0;
    for (unsigned rest = left; rest; rest &= rest - 1) {
      const int lane = __builtin_ctz(rest);
      if (lanes[lane].mask != first.mask || lanes[lane].kind != first.kind) continue;
      group |= 1u << lane;
      votes |= static_cast<unsigned>(lanes[lane].offered & 1) << lane;
    }
    left &= ~group;
    const unsigned live = warp.exchanging | warp.at_barrier;
    const unsigned needed = first.kind == Exchange::kSync ? first.mask & live : first.mask;
    if (group != needed) {
      missing = needed & ~group;
      missing_from = first.mask;
      continue;
    }
    for (unsigned rest = group; rest; rest &= rest - 1) {
      Thread& lane = lanes[__builtin_ctz(rest)];
      if (lane.kind == Exchange::kBallot) {
        lane.received = votes;
      } else {
        lane.received = group >> lane.source & 1 ? lanes[lane.source].offered : kPoisonWord;
      }
    }
    warp.ready |= group;
  }
  if (!warp.ready) {
    trap(Cu::kIllegalInstruction,
         "has a shuffle with mask %08x that lanes %08x of warp %d never reach", missing_from,
         missing, run.warp);
  }
  warp.exchanging &= ~warp.ready;
}

// Every thread of the block has returned or waits at a barrier. False if all have returned.
bool release_barrier() {
  int first = kNone;
  for (int warp = 0; warp < run.warp_count; ++warp) {
    for (unsigned rest = warps[warp].at_barrier; rest; rest &= rest - 1) {
      const int thread = warp * kLanes + __builtin_ctz(rest);
      if (first == kNone) first = thread;
      if (threads[thread].site != threads[first].site) {
        trap(Cu::kLaunchFailed, "has a barrier that thread %d reaches and thread %d does not",
             first, thread);
      }
    }
    warps[warp] = {warps[warp].at_barrier, 0, 0};
  }
  give_turn(0);
  return first != kNone;
}

__attribute__((noinline)) bool find_ready_warp() {
  while (!warps[run.warp].ready) {
    if (warps[run.warp].exchanging) {
      complete_exchanges();
    } else if (run.turn + 1 < run.warp_count) {
      give_turn(run.turn + 1);
    } else if (!release_barrier() && !start_block()) {
      return false;
    }
  }
  return true;
}

// Makes the next thread current, or returns null at the end of the grid.
inline Thread* next_thread() {
  if (!warps[run.warp].ready && !find_ready_warp()) return nullptr;
  unsigned& ready = warps[run.warp].ready;
  const int lane = run.reverse ? kLanes - 1 - __builtin_clz(ready) : __builtin_ctz(ready);
  ready &= ~(1u << lane);
  run.current = run.warp * kLanes + lane;
  run.state->thread = threads[run.current].index;
  return &threads[run.current];
}

// The bottom of every fiber. It starts the current thread, and then others until one is to resume.
[[noreturn]] void run_threads() {
  Thread* next = nullptr;
  do {
    run.kernel->run(run.parameter);
    next = next_thread();
  } while (next && !next->fiber);
  free_stacks[run.free_count++] = run.stack;
  void* abandoned = nullptr;
  sim_switch_fiber(&abandoned, next ? next->fiber : run.host);
  __builtin_unreachable();
}

char* make_stack() {
  void* base = mmap(nullptr, kStackGuard + kStackSize, PROT_READ | PROT_WRITE,
                    MAP_PRIVATE | MAP_ANONYMOUS | MAP_NORESERVE, -1, 0);
  if (base == MAP_FAILED) trap(Cu::kLaunchFailed, "could not be given a stack");
  mprotect(base, kStackGuard, PROT_NONE);
  // Staggered, or the tops would all compete for the same cache sets.
  char* top = static_cast<char*>(base) + kStackGuard + kStackSize - stack_count % 61 * 320;
  return stacks[stack_count++] = top;
}

void* new_fiber() {
  run.stack = run.free_count ? free_stacks[--run.free_count] : make_stack();
  void** top = reinterpret_cast<void**>(run.stack);
  top[-1] = nullptr;
  top[-2] = reinterpret_cast<void*>(&run_threads);
  return top - 8;  // below the six saved registers
}

void wait(Thread& self) {
  self.stack = run.stack;
  const Thread* next = next_thread();
  if (next == &self) return;
  sim_switch_fiber(&self.fiber, next->fiber ? next->fiber : new_fiber());
  self.fiber = nullptr;
  run.stack = self.stack;
}

void barrier(int site) {
  Thread& self = threads[run.current];
  self.site = site;
  warps[run.warp].at_barrier |= 1u << run.current % kLanes;
  wait(self);
}

// A source outside the lane's segment means its own value, except that xor may look back.
int source_lane(Exchange kind, int lane, int operand, int width) {
  const int first = lane & -width;
  const int step = operand & (kLanes - 1);
  switch (kind) {
    case Exchange::kIndex:
      return first + (operand & (width - 1));
    case Exchange::kUp:
      return lane - step >= first ? lane - step : lane;
    case Exchange::kDown:
      return lane + step < first + width ? lane + step : lane;
    case Exchange::kXor:
      return (lane ^ step) < first + width ? lane ^ step : lane;
    default:
      return lane;
  }
}

unsigned long long exchange(Exchange kind, unsigned mask, unsigned long long value, int operand,
                            int width) {
  const int lane = run.current % kLanes;
  if (!(mask >> lane & 1)) {
    trap(Cu::kIllegalInstruction, "has a shuffle whose mask %08x lacks the calling lane %d", mask,
         lane);
  }
  if (width < 1 || width > kLanes || (width & (width - 1))) {
    trap(Cu::kIllegalInstruction, "has a shuffle of width %d", width);
  }
  Thread& self = threads[run.current];
  self.kind = kind;
  self.mask = mask;
  self.offered = value;
  self.source = source_lane(kind, lane, operand, width);
  warps[run.warp].exchanging |= 1u << lane;
  wait(self);
  return self.received;
}

}  // namespace

void run_grid(const tenon_sim_abi::Kernel& kernel, Index grid, Index block, const void* parameter) {
  *kernel.state = {{}, {}, block, grid, barrier, exchange};
  run = {&kernel, kernel.state, parameter, settings().reverse, uint64_t{grid.x} * grid.y * grid.z};
  for (unsigned z = 0; z < block.z; ++z) {
    for (unsigned y = 0; y < block.y; ++y) {
      for (unsigned x = 0; x < block.x; ++x) {
        Thread& thread = threads[run.thread_count++];
        thread.index = {x, y, z};
        thread.fiber = nullptr;
      }
    }
  }
  run.warp_count = (run.thread_count + kLanes - 1) / kLanes;
  // All of them, since a kernel that trapped never gave its stacks back.
  while (run.free_count < stack_count) {
    free_stacks[run.free_count] = stacks[stack_count - 1 - run.free_count];
    ++run.free_count;
  }
  start_block();
  next_thread();
  sim_switch_fiber(&run.host, new_fiber());
}

}  // namespace sim
