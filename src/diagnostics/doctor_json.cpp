// The doctor's report for programs. Its keys may grow, but never change.
#include <nlohmann/json.hpp>

#include "base/binary_file.h"
#include "base/text.h"
#include "diagnostics/doctor.h"

namespace tn {
namespace {

using Json = nlohmann::json;

Json json_of(const std::optional<Problem>& problem) {
  if (!problem) return nullptr;
  return {{"cause", problem->cause},
          {"summary", problem->summary},
          {"evidence", problem->evidence},
          {"remedy", problem->remedy}};
}

}  // namespace

std::string render_json(const Diagnosis& diagnosis) {
  const GpuReport& report = diagnosis.gpus;
  const CpuFacts cpu = cpu_facts();
  Json json{{"build",
             {{"version", diagnosis.release},
              {"abi", diagnosis.abi_version},
              {"platform", native_platform()},
              {"cuda", report.has_back_end}}},
            {"cpu", {{"simd", cpu.simd}, {"targets", cpu.targets}, {"threads", cpu.threads}}},
            {"mpi",
             {{"libraries", Json::array()},
              {"launcher", diagnosis.mpi.launcher},
              {"in_use", diagnosis.mpi.in_use}}},
            {"environment", relevant_environment()},
            {"folders", Json::array()},
            {"libraries", Json::array()},
            {"cards", Json::array()},
            {"warnings", report.warnings},
            {"working_gpus", diagnosis.working_gpus()},
            {"problem", json_of(diagnosis.verdict())}};
  for (const MpiReport::Library& library : diagnosis.mpi.libraries) {
    json["mpi"]["libraries"].push_back({{"kind", library.kind}, {"path", library.path}});
  }
  for (const FolderFinding& folder : report.folders) {
    json["folders"].push_back(
        {{"path", folder.path}, {"origin", folder.origin}, {"exists", folder.exists}});
  }
  for (const LibraryFinding& library : report.libraries) {
    json["libraries"].push_back({{"role", library.role},
                                 {"path", library.path},
                                 {"origin", library.origin},
                                 {"version", library.version},
                                 {"status", name_of(library.status)},
                                 {"reason", library.reason}});
  }
  for (const CardFinding& card : report.cards) {
    json["cards"].push_back(
        {{"name", card.name},
         {"capability", text(card.architecture / 10, ".", card.architecture % 10)},
         {"bytes", card.bytes},
         {"target", card.target},
         {"convolution", card.convolution},
         {"cudnn_runs", card.cudnn_runs},
         {"cudnn_failures", card.cudnn_failures},
         {"works", card.works},
         {"problem", json_of(card.problem)}});
    Json& paths = json["cards"].back()["fast_paths"] = Json::object();
    for (const FastPathFinding& path : card.fast_paths) paths[path.name] = path.status;
  }
  return json.dump(2, ' ', true, Json::error_handler_t::replace) + '\n';
}

}  // namespace tn
