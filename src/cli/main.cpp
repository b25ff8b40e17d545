// The `tenon` program. It sees the engine as any user does, through the public header.
#include <exception>
#include <iostream>
#include <string>
#include <string_view>
#include <vector>

#include "check.h"
#include "doctor.h"
#include "exit_status.h"
#include "models.h"
#include "op_reference.h"
#include "self_test.h"

namespace tenon::cli {
namespace {

constexpr std::string_view kUsage = R"(usage: tenon COMMAND

  doctor [--json] [--verbose]
                     what was found of CUDA, and what is wrong; exits 0 only if a GPU works
  selftest [DEVICE]  known answers on cpu, gpu or gpu:INDEX, or else on every usable device
  model FILE [--weights FILE]
                     an ONNX or MXNet model's inputs and outputs; exits 0 only if it will run
  run FILE [NAME=]INPUT... [--output DIR] [--select NAME]... [--device D] [--weights FILE]
                     runs a model on .npy or .npz files; prints the outputs, or writes DIR/NAME.npy
  version            the release, the ABI version, and what the engine will run on
  ops                the schema of every op
  ops NAME           what one op takes and computes
  ops --markdown     the op reference, as a page of the manual
  help               this text
)";

void print_version(std::ostream& out) {
  int32_t threads = 0;
  int32_t gpus = 0;
  check(tn_cpu_threads(&threads));
  check(tn_gpu_count(&gpus));
  out << "tenon " << tn_version() << '\n'
      << "abi: " << tn_abi_version() << '\n'
      << "simd: " << tn_cpu_simd() << " (of " << tn_cpu_simd_targets() << ")\n"
      << "threads: " << threads << '\n'
      << "gpus: " << gpus << '\n';
}

int misuse(const std::string& fault) {
  std::cerr << "tenon: " << fault << " (see tenon help)\n";
  return kMisuse;
}

int run(const std::vector<std::string>& words) {
  const std::string command = words.empty() ? "help" : words[0];
  const size_t most_words = command == "model" || command == "run"      ? words.size()
                            : command == "doctor"                       ? 3
                            : command == "ops" || command == "selftest" ? 2
                                                                        : 1;
  if (words.size() > most_words) return misuse("unexpected argument '" + words[most_words] + "'");

  int status = 0;
  if (command == "doctor") {
    status = run_doctor(std::cout, {words.begin() + 1, words.end()});
  } else if (command == "selftest") {
    status = run_self_test(std::cout, words.size() > 1 ? words[1] : "");
  } else if (command == "model") {
    status = describe_model(std::cout, {words.begin() + 1, words.end()});
  } else if (command == "run") {
    run_model(std::cout, {words.begin() + 1, words.end()});
  } else if (command == "help" || command == "--help" || command == "-h") {
    std::cout << kUsage;
  } else if (command == "version" || command == "--version") {
    print_version(std::cout);
  } else if (command != "ops") {
    return misuse("unknown command '" + command + "'");
  } else if (words.size() == 1) {
    print_schemas(std::cout);
  } else if (words[1] == "--markdown") {
    print_markdown(std::cout);
  } else if (words[1].starts_with('-')) {
    return misuse("unknown option '" + words[1] + "'");
  } else {
    print_op(std::cout, words[1]);
  }
  if (!std::cout.flush()) throw std::runtime_error("cannot write to standard output");
  return status;
}

}  // namespace
}  // namespace tenon::cli

int main(int argc, char** argv) {
  try {
    return tenon::cli::run({argv + 1, argv + argc});
  } catch (const std::invalid_argument& fault) {
    return tenon::cli::misuse(fault.what());
  } catch (const std::exception& error) {
    std::cerr << "tenon: " << error.what() << '\n';
    return tenon::cli::kFailure;
  }
}
