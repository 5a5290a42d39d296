#pragma once

#include <fmt/ranges.h>

#include "cli/flags.h"
#include "lakepack/model/hazards.h"
#include "lakepack/model/partition_filter.h"

namespace lakepack::cli {

inline void DeclareExcludeFlag(Flags& flags, std::vector<std::string>& globs) {
  flags.Repeated(
      "--exclude", "GLOB",
      "Leave out the files and folders that match, as in 'tmp*' or 'raw/*/2025'; it may be repeated",
      [&globs](const std::string& text) { globs.push_back(ParseGlob(text)); });
}

/// Begins the group of flags by which an owner overrules what stops a command that deletes.
inline void DeclareSafetyFlags(Flags& flags, HazardSet& accept, bool& assume_plain) {
  flags.Group("Overruling a refusal");
  flags.Repeated("--accept", "HAZARD",
                 fmt::format("Go ahead despite one of these: {}; it may be repeated",
                             fmt::join(kHazardNames.names, ", ")),
                 [&accept](const std::string& text) { accept.merge(ParseHazards(text)); });
  flags.Switch("--assume-plain",
               "Promise that nothing depends on the files' names, where lakepack is in doubt", assume_plain);
}

}  // namespace lakepack::cli
