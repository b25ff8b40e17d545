#include "diagnostics/gpu_report.h"

#include "base/text.h"

namespace tn {

void append_text(std::string& out, const Problem& problem) {
  out += text(problem.summary, "\n  evidence: ", problem.evidence, "\n  remedy: ", problem.remedy);
}

}  // namespace tn
