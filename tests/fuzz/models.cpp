// Loads the input as a model, describes it and saves it. An MXNet symbol is followed by a zero byte
// and its weights. This builds the whole engine, so it runs only when it is named; the sanitizer
// tests feed it seeded changes to the same seeds instead.
//
// With TENON_TEST_RUN_MODELS set, it also runs each model. A valid model may loop for ever, so a
// timeout is then no fault.
// sources: capi/**/*.cpp src/**/*.cpp
// libraries: -lz
// seeds: build/model-seeds
// options: -max_len=8192
// on request: yes
#include <tenon/tenon.h>

#include <cstdio>
#include <cstdlib>
#include <filesystem>
#include <fstream>
#include <random>
#include <string>
#include <string_view>
#include <vector>

namespace {

constexpr int64_t kMemoryLimit = 16 << 20;

void insist(bool promise) {
  if (promise) return;
  std::fprintf(stderr, "a promise is broken, and the last error is: %s\n", tn_last_error());
  std::abort();
}

bool succeeded(tn_status status) {
  insist(status == TN_OK || (status != TN_ERROR_INTERNAL && *tn_last_error() != '\0'));
  return status == TN_OK;
}

class Folder {
 public:
  Folder() { std::filesystem::create_directory(path_); }
  ~Folder() { std::filesystem::remove_all(path_); }

  std::string file(const char* name) const { return (path_ / name).string(); }

  std::string write(const char* name, std::string_view bytes) const {
    // Some file systems wait for the disk when a file is written over.
    std::filesystem::remove(path_ / name);
    std::ofstream(file(name), std::ios::binary) << bytes;
    return file(name);
  }

 private:
  std::filesystem::path path_ = std::filesystem::temp_directory_path() /
                                ("tenon-fuzz-" + std::to_string(std::random_device()()));
};

void describe(tn_model model, const tn_model_info& info) {
  const int32_t counts[] = {info.n_inputs, info.n_outputs, info.n_parameters, info.n_inner};
  tn_model_value value;
  for (tn_model_list list = TN_MODEL_INPUTS; list <= TN_MODEL_INNER; ++list) {
    for (int32_t index = 0; index < counts[list]; ++index) {
      insist(tn_model_describe_value(model, list, index, &value) == TN_OK);
    }
  }
}

// The seeds keep their inputs among their weights.
void run(tn_model model, const tn_model_info& info) {
  std::vector<tn_array> outputs(info.n_outputs);
  if (succeeded(tn_model_run(model, 0, nullptr, 0, nullptr, 0, outputs.data(), info.n_outputs))) {
    insist(tn_array_free_many(outputs.data(), info.n_outputs) == TN_OK);
  }
}

}  // namespace

void play_model(std::string_view input, bool runs) {
  static const Folder folder;
  insist(tn_cpu_set_threads(1) == TN_OK && tn_memory_set_limit(TN_CPU, kMemoryLimit) == TN_OK);
  const size_t end = input.starts_with('{') ? input.find('\0') : input.npos;
  const std::string path = folder.write("model", input.substr(0, end));
  const std::string weights =
      end == input.npos ? "" : folder.write("weights", input.substr(end + 1));
  tn_model model;
  if (succeeded(tn_model_load(path.c_str(), weights.empty() ? nullptr : weights.c_str(), TN_CPU,
                              &model))) {
    tn_model_info info;
    insist(tn_model_describe(model, &info) == TN_OK);
    describe(model, info);
    if (runs) run(model, info);
    // The folder is missing, so this goes through all of saving but the slow wait for the disk.
    insist(!succeeded(tn_model_save(model, folder.file("no/model").c_str(), nullptr, nullptr, 0)));
    insist(tn_model_free(model) == TN_OK);
  }
  int64_t bytes = 0;
  insist(tn_memory_stat(TN_CPU, TN_STAT_BYTES_IN_USE, &bytes) == TN_OK && bytes == 0);
}

extern "C" int LLVMFuzzerTestOneInput(const uint8_t* data, size_t size) {
  play_model({reinterpret_cast<const char*>(data), size},
             std::getenv("TENON_TEST_RUN_MODELS") != nullptr);
  return 0;
}
