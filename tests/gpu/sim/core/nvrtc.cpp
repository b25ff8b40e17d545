// NVRTC's calls.
#include <csignal>
#include <cstdlib>
#include <cstring>
#include <string>
#include <utility>
#include <vector>

#include "sim/core/compiler.h"
#include "sim/core/entry.h"
#include "sim/core/handles.h"
#include "sim/core/image.h"

namespace sim {
namespace {

struct Program : Object {
  static constexpr const char* kName = "program";
  std::string source, name, log;
  Image image = {};
  bool is_virtual = true;  // compiled for compute_NN, which gives no cubin
};

int rtc_call(const char* function, Body body) {
  return enter(function, body, static_cast<int>(Rtc::kInternalError));
}

Program& program_of(const void* handle) { return object_of<Program>(handle, Rtc::kInvalidProgram); }

void require_pointer(const void* pointer) {
  SIM_REQUIRE(pointer, Rtc::kInvalidInput, "an argument is null");
}

std::vector<int> architectures() {
  if (sim_caller->version >= 13000) return {75, 80, 86, 87, 88, 89, 90, 100, 103, 110, 120, 121};
  if (sim_caller->version >= 12000) {
    return {50, 52, 53, 60, 61, 62, 70, 72, 75, 80, 86, 87, 89, 90, 100, 101, 103, 120, 121};
  }
  return {35, 37, 50, 52, 53, 60, 61, 62, 70, 72, 75, 80, 86, 87, 89, 90};
}

// The options that change nothing here.
bool is_harmless(const std::string& option) {
  for (const char* flag :
       {"-default-device", "-lineinfo", "--generate-line-info", "-restrict", "--restrict", "-w",
        "--disable-warnings", "--extra-device-vectorization", "--std=c++17", "-std=c++17"}) {
    if (option == flag) return true;
  }
  for (const std::string name : {"-fmad=", "-ftz=", "-prec-div=", "-prec-sqrt="}) {
    for (const char* value : {"true", "false"}) {
      if (option == name + value || option == "-" + name + value) return true;
    }
  }
  return false;
}

bool take_prefix(std::string& text, const char* prefix) {
  if (!text.starts_with(prefix)) return false;
  text.erase(0, std::strlen(prefix));
  return true;
}

void set_architecture(Program& program, std::string value) {
  program.is_virtual = take_prefix(value, "compute_");
  if (program.is_virtual || take_prefix(value, "sm_")) {
    for (const int architecture : architectures()) {
      program.image.architecture = architecture;
      if (value == std::to_string(architecture)) return;
    }
  }
  program.log = "nvrtc: error: invalid value for --gpu-architecture (-arch)\n";
  fail(Rtc::kInvalidOption);
}

// Returns the macros that the options define.
std::string apply_options(Program& program, int count, const char* const* options) {
  program.image = {sim_caller->version >= 13000 ? 75 : 52, sim_caller->version};
  program.is_virtual = true;
  std::string macros;
  for (int index = 0; index < count; ++index) {
    require_pointer(options[index]);
    std::string option = options[index];
    if (take_prefix(option, "--gpu-architecture=") || take_prefix(option, "-arch=")) {
      set_architecture(program, option);
    } else if (take_prefix(option, "--define-macro=") || take_prefix(option, "-D")) {
      const size_t equals = option.find('=');
      macros += "#define " +
                (equals == std::string::npos ? option + " 1" : option.replace(equals, 1, " ")) +
                "\n";
    } else if (!is_harmless(option)) {
      program.log = "nvrtc: error: unrecognized option " + option + " found\n";
      fail(Rtc::kInvalidOption);
    }
  }
  // Only where they are used, so that other sources are compiled once for all cards and releases.
  const auto define_if_used = [&](const char* name, int value) {
    if (program.source.find(name) == std::string::npos) return;
    macros += std::string("#define ") + name + " " + std::to_string(value) + "\n";
  };
  define_if_used("__CUDA_ARCH__", program.image.architecture * 10);
  define_if_used("__CUDACC_VER_MAJOR__", sim_caller->version / 1000);
  define_if_used("__CUDACC_VER_MINOR__", sim_caller->version % 1000 / 10);
  return macros;
}

// NVRTC asks the loader for its builtins by name, and does not look beside itself.
void require_builtins(Program& program) {
  const std::string name = "libnvrtc-builtins.so." + std::to_string(sim_caller->version / 1000) +
                           "." + std::to_string(sim_caller->version % 1000 / 10);
  if (load_library(name.c_str())) return;
  program.log = "nvrtc: error: failed to open " + name + ".\n";
  fail(Rtc::kBuiltinOperationFailure);
}

using Output = std::string (*)(const Program&);

std::string log_of(const Program& program) { return program.log + '\0'; }
std::string ptx_of(const Program& program) {
  return (program.image.object.empty() ? "" : to_ptx(program.image)) + '\0';
}
std::string cubin_of(const Program& program) {
  return program.image.object.empty() || program.is_virtual ? "" : to_cubin(program.image);
}

int give_size(const char* function, Output output, const void* handle, size_t* size) {
  return rtc_call(function, [&] {
    const Program& program = program_of(handle);
    require_pointer(size);
    *size = output(program).size();
  });
}

int give_bytes(const char* function, Output output, const void* handle, char* bytes) {
  return rtc_call(function, [&] {
    const Program& program = program_of(handle);
    require_pointer(bytes);
    output(program).copy(bytes, std::string::npos);
  });
}

// The real one takes these signals over in its first compilation, and hands them back with
// signal().
void disturb_signals_once() {
  static bool has_compiled = false;
  if (std::exchange(has_compiled, true)) return;
  for (const int number : {SIGINT, SIGTERM, SIGXFSZ})
    std::signal(number, std::signal(number, SIG_IGN));
}

}  // namespace

SIM_API int sim_nvrtcVersion(int* major, int* minor) {
  return rtc_call(__func__, [&] {
    require_pointer(major);
    require_pointer(minor);
    *major = sim_caller->version / 1000;
    *minor = sim_caller->version % 1000 / 10;
  });
}

SIM_API int sim_nvrtcGetNumSupportedArchs(int* count) {
  return rtc_call(__func__, [&] {
    require_pointer(count);
    *count = static_cast<int>(architectures().size());
  });
}

SIM_API int sim_nvrtcGetSupportedArchs(int* result) {
  return rtc_call(__func__, [&] {
    require_pointer(result);
    for (const int architecture : architectures()) *result++ = architecture;
  });
}

SIM_API int sim_nvrtcCreateProgram(void** result, const char* source, const char* name,
                                   int header_count, const char* const*, const char* const*) {
  return rtc_call(__func__, [&] {
    require_pointer(result);
    require_pointer(source);
    SIM_REQUIRE(header_count == 0, Rtc::kInvalidInput, "headers are not simulated");
    auto* program = new Program;
    program->source = source;
    program->name = name && *name ? name : "default_program";
    *result = add_object(program, nullptr);
  });
}

SIM_API int sim_nvrtcCompileProgram(void* handle, int count, const char* const* options) {
  return rtc_call(__func__, [&] {
    Program& program = program_of(handle);
    SIM_REQUIRE(count == 0 || (count > 0 && options), Rtc::kInvalidInput,
                "the options are missing");
    program.log.clear();
    const std::string macros = apply_options(program, count, options);
    require_builtins(program);
    disturb_signals_once();
    unlocked([&] {
      program.image.object = compile_for_host(program.source, program.name, macros, program.log);
    });
    if (program.image.object.empty()) fail(Rtc::kCompilation);
  });
}

SIM_API int sim_nvrtcDestroyProgram(void** handle) {
  return rtc_call(__func__, [&] {
    program_of(handle ? *handle : nullptr);
    destroy_object(*handle);
    *handle = nullptr;
  });
}

SIM_API int sim_nvrtcGetProgramLogSize(void* program, size_t* size) {
  return give_size(__func__, log_of, program, size);
}
SIM_API int sim_nvrtcGetProgramLog(void* program, char* log) {
  return give_bytes(__func__, log_of, program, log);
}
SIM_API int sim_nvrtcGetCUBINSize(void* program, size_t* size) {
  return give_size(__func__, cubin_of, program, size);
}
SIM_API int sim_nvrtcGetCUBIN(void* program, char* cubin) {
  return give_bytes(__func__, cubin_of, program, cubin);
}
SIM_API int sim_nvrtcGetPTXSize(void* program, size_t* size) {
  return give_size(__func__, ptx_of, program, size);
}
SIM_API int sim_nvrtcGetPTX(void* program, char* ptx) {
  return give_bytes(__func__, ptx_of, program, ptx);
}

}  // namespace sim
