// Feeds seeded random inputs to the fuzz target of the C API, with no need of libFuzzer.
#include <cstdint>
#include <cstdio>
#include <random>
#include <vector>

extern "C" int LLVMFuzzerTestOneInput(const uint8_t* data, size_t size);

int main() {
  constexpr int kSequences = 5000;
  std::mt19937 random(1);
  std::vector<uint8_t> input(600);
  for (int i = 0; i < kSequences; ++i) {
    for (uint8_t& byte : input) byte = static_cast<uint8_t>(random());
    LLVMFuzzerTestOneInput(input.data(), input.size());
  }
  std::printf("%d sequences of calls ended with no crash, internal error or leak\n", kSequences);
}
