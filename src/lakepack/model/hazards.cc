#include "lakepack/model/hazards.h"

#include <fmt/format.h>
#include <fmt/ranges.h>

#include "lakepack/base/error.h"
#include "lakepack/base/text.h"

namespace lakepack {

HazardSet ParseHazards(const std::string& text) {
  HazardSet hazards;
  for (const std::string_view name : Split(text, ',')) hazards.insert(OneOf(kHazardNames)(std::string(name)));
  return hazards;
}

std::string Describe(Hazard hazard, const std::string& sign) {
  return fmt::format("{}. {}.", sign, kHazardHarms[hazard]);
}

void RequireAccepted(const Hazards& found, const HazardSet& accepted) {
  std::vector<std::string> harms;
  std::string flags;
  for (const auto& [hazard, sign] : found) {
    if (accepted.contains(hazard)) continue;
    harms.push_back(Describe(hazard, sign));
    flags += fmt::format(" --accept {}", kHazardNames[hazard]);
  }
  if (harms.empty()) return;
  throw Error(ErrorKind::kFailed, fmt::format("changed nothing. {} To go ahead all the same, pass{}",
                                              fmt::join(harms, " "), flags));
}

}  // namespace lakepack
