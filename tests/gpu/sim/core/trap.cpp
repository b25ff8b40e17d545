#include "sim/core/trap.h"

#include <ucontext.h>

#include <csignal>
#include <cstdarg>
#include <cstdio>

#include "sim/core/memory.h"

namespace sim {
namespace {

constexpr int kSignals[] = {SIGSEGV, SIGILL, SIGFPE};
struct sigaction previous[NSIG];
int handler_users = 0;

__thread bool is_running __attribute__((tls_model("initial-exec")));
// For __builtin_longjmp, which unlike longjmp neither checks nor is intercepted between stacks.
void* escape[5];
int running_card;
Cu trap_status;
char trap_message[256];

[[noreturn]] void explain_fault(int signal, const char* address) {
  if (signal == SIGILL) {
    trap(Cu::kMisalignedAddress, "made a misaligned access, or reached a trap");
  }
  if (signal == SIGFPE) trap(Cu::kLaunchFailed, "made an integer division with no defined result");
  const Allocation* allocation = allocation_near(address);
  if (!allocation) {
    trap(Cu::kIllegalAddress, "touched %p, which is not allocated device memory",
         static_cast<const void*>(address));
  }
  if (allocation->card != running_card) {
    trap(Cu::kIllegalAddress, "touched memory of device %d", allocation->card);
  }
  trap(Cu::kIllegalAddress, "touched offset %td of an allocation of %zu bytes",
       address - allocation->begin, allocation->size);
}

void pass_on(int signal, siginfo_t* info, void* context) {
  const struct sigaction& action = previous[signal];
  if (action.sa_handler == SIG_DFL || action.sa_handler == SIG_IGN) {
    // The instruction faults again, under the default action.
    sigaction(signal, &action, nullptr);
    if (info->si_code <= 0) raise(signal);
    return;
  }
  pthread_sigmask(SIG_BLOCK, &action.sa_mask, nullptr);
  if (action.sa_flags & SA_SIGINFO) {
    action.sa_sigaction(signal, info, context);
  } else {
    action.sa_handler(signal);
  }
}

void on_fault(int signal, siginfo_t* info, void* context) {
  if (!is_running || info->si_code <= 0) return pass_on(signal, info, context);
  if (signal == SIGSEGV && open_on_demand(info->si_addr)) return;
  // Resumes in explain_fault, as if called, so that the kernel restores the signal mask.
  greg_t* registers = static_cast<ucontext_t*>(context)->uc_mcontext.gregs;
  registers[REG_RIP] = reinterpret_cast<greg_t>(&explain_fault);
  registers[REG_RDI] = signal;
  registers[REG_RSI] = reinterpret_cast<greg_t>(info->si_addr);
  registers[REG_RSP] = (registers[REG_RSP] & ~greg_t{15}) - 8;
}

}  // namespace

TrapHandlers::TrapHandlers() {
  if (handler_users++ > 0) return;
  struct sigaction action = {};
  action.sa_sigaction = on_fault;
  action.sa_flags = SA_SIGINFO | SA_RESTART | SA_ONSTACK;
  for (const int signal : kSignals) {
    // Read first: another thread may fault the moment that ours is installed.
    sigaction(signal, nullptr, &previous[signal]);
    sigaction(signal, &action, nullptr);
  }
}

TrapHandlers::~TrapHandlers() {
  if (--handler_users > 0) return;
  for (const int signal : kSignals) sigaction(signal, &previous[signal], nullptr);
}

Cu run_trapped(const char* name, int card, Body work) {
  struct Running {
    Running() { is_running = true; }
    ~Running() { is_running = false; }
  } const running;
  running_card = card;
  if (__builtin_setjmp(escape) == 0) {
    work();
    return Cu::kSuccess;
  }
  report("%s on device %d %s", name, card, trap_message);
  return trap_status;
}

void trap(Cu status, const char* format, ...) {
  trap_status = status;
  va_list arguments;
  va_start(arguments, format);
  std::vsnprintf(trap_message, sizeof trap_message, format, arguments);
  va_end(arguments);
  __builtin_longjmp(escape, 1);
}

}  // namespace sim
