#include "lakepack/commands/doctor/checklist.h"

#include "lakepack/base/error.h"

namespace lakepack {
namespace {

// AWS names the action and the key where KMS refuses, as in "not authorized to perform: kms:Decrypt on
// resource: arn:...".
std::optional<IamStatement> KmsStatementIn(std::string_view message) {
  if (!message.contains("perform: kms:")) return std::nullopt;
  constexpr std::string_view kBeforeKey = "on resource: ";
  const size_t at = message.find(kBeforeKey);
  const std::string_view key = at == std::string_view::npos ? "*" : message.substr(at + kBeforeKey.size());
  return IamStatement{{"kms:Decrypt", "kms:GenerateDataKey"}, std::string(key.substr(0, key.find(' ')))};
}

}  // namespace

Check& Checklist::Run(Check::Section section, std::string name, const std::function<void()>& test,
                      std::optional<IamStatement> statement) {
  Check check{section, std::move(name)};
  try {
    test();
  } catch (const Error& error) {
    // Every later check would fail so too, and as slowly.
    if (section != Check::Section::kCleanUp && (error.transient() || error.kind() == ErrorKind::kStopped))
      throw;
    check.status = Check::Status::kFailed;
    check.detail = error.what();
    if (error.kind() == ErrorKind::kDenied)
      check.statement = KmsStatementIn(check.detail).or_else([&] { return statement; });
  }
  return checks.emplace_back(std::move(check));
}

}  // namespace lakepack
