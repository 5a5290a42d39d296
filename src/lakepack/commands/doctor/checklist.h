#pragma once

#include <functional>
#include <optional>
#include <string>
#include <vector>

#include "lakepack/base/names.h"

namespace lakepack {

/// What must be added to an IAM policy.
struct IamStatement {
  std::vector<std::string> actions;
  std::string resource;
};

/// One line of the doctor's checklist.
struct Check {
  enum class Section : uint8_t { kCatalog, kSettings, kPermissions, kContract, kCompaction, kCleanUp };
  static constexpr auto kSectionNames =
      NameEnum<Section>("catalog", "settings", "permissions", "contract", "compaction", "clean_up");

  enum class Status : uint8_t {
    kOk,
    kWarning,  ///< lakepack works, with a limit that the detail names.
    kFailed,
    kSkipped,  ///< An earlier check, or a flag, rules it out.
  };
  static constexpr auto kStatusNames = NameEnum<Status>("ok", "warning", "failed", "skipped");

  Section section;
  std::string name;
  Status status = Status::kOk;
  std::string detail;
  std::optional<IamStatement> statement;
};

struct Checklist {
  std::string scratch;  ///< The URI under which it wrote.
  std::vector<Check> checks;

  /// Runs `test`, and adds a check that has failed if that throws an Error. A denial gets `statement`.
  Check& Run(Check::Section section, std::string name, const std::function<void()>& test,
             std::optional<IamStatement> statement = {});

  void Skip(Check::Section section, std::string name, std::string cause) {
    checks.push_back({section, std::move(name), Check::Status::kSkipped, std::move(cause)});
  }

  size_t CountOf(Check::Status status) const { return std::ranges::count(checks, status, &Check::status); }
};

}  // namespace lakepack
