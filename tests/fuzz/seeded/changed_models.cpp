// Runs each seed of the fuzz target of models, and then loads it with seeded changes to its bytes.
#include <cstdio>
#include <filesystem>
#include <fstream>
#include <iterator>
#include <random>
#include <set>
#include <string>

void play_model(std::string_view input, bool runs);

int main(int argc, char** argv) {
  constexpr int kSkipped = 77;
  constexpr int kChanges = 4;
  if (argc != 2 || !std::filesystem::is_directory(argv[1])) {
    std::puts("skipped: changing models needs the seeds that ./run test writes");
    return kSkipped;
  }
  const std::set<std::filesystem::path> seeds(std::filesystem::directory_iterator(argv[1]), {});
  std::mt19937 random(1);
  for (const std::filesystem::path& path : seeds) {
    std::ifstream file(path, std::ios::binary);
    std::string bytes(std::istreambuf_iterator<char>(file), {});
    play_model(bytes, true);
    for (int change = 0; change < kChanges; ++change) {
      bytes[random() % bytes.size()] ^= static_cast<char>(1 << random() % 8);
      play_model(bytes, false);
    }
  }
  std::printf("%zu models ran, and each was changed %d times\n", seeds.size(), kChanges);
  return seeds.empty() ? 1 : 0;
}
