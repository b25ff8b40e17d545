// Every stand-in library is this file, built with its own version and list of entry points.
#include "library.h"

#define EXPORT(name, code)                                                                      \
  __asm__(".pushsection .text\n.globl " #name "\n.type " #name ", @function\n" #name ":\n" code \
          "\n.size " #name ", . - " #name "\n.popsection");
#define SPELLED(number) #number

#ifdef SIM_STUB
// CUDA_ERROR_STUB_LIBRARY
#define ENTRY(name) EXPORT(name, "movl $34, %eax\nret")
#else
__attribute__((used)) static struct SimLibrary library = {SIM_VERSION, SIM_CUDA, SIM_NEEDS_PARTS};
struct SimLibrary* const tenon_sim_library = &library;

// Notes which library was called and jumps to the core. Only scratch registers change, so one
// form serves every signature.
#define FORWARD(name)                      \
  "movq sim_caller@gottpoff(%rip), %r11\n" \
  "leaq library(%rip), %r10\n"             \
  "movq %r10, %fs:(%r11)\n"                \
  "jmp *sim_" #name "@GOTPCREL(%rip)"
#define ENTRY(name) EXPORT(name, FORWARD(name))
// As in the real library, the answer can also be read from the function's code.
#define ENTRY_RETURNING(name, number) \
  EXPORT(name, "movl $" SPELLED(number) ", %eax\n" FORWARD(name))
#endif

#include "entries.inc"
