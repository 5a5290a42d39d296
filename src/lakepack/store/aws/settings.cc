#include "lakepack/store/aws/settings.h"

#include <fmt/ranges.h>
#include <unistd.h>

#include "lakepack/base/error.h"
#include "lakepack/base/text.h"
#include "lakepack/model/uri.h"

namespace lakepack {

void CheckEndpoint(std::string_view url) {
  Require(!HasUserInfo(url),
          "the endpoint's URL must not hold a user name or a password; set AWS_ACCESS_KEY_ID and "
          "AWS_SECRET_ACCESS_KEY, or name a --profile");
}

void AwsSettings::Check() const {
  CheckEndpoint(endpoint_url);
  const auto check = [](std::string_view flag, const std::string& value,
                        std::vector<std::string_view> choices) {
    Require(value.empty() || std::ranges::contains(choices, value),
            fmt::format("{} must be one of {}, and not '{}'", flag, fmt::join(choices, ", "), value));
  };
  check("--sse", writes.sse, {"AES256", "aws:kms", "aws:kms:dsse"});
  check("--acl", writes.acl,
        {"private", "public-read", "public-read-write", "authenticated-read", "aws-exec-read",
         "bucket-owner-read", "bucket-owner-full-control", "log-delivery-write"});
  Require(writes.sse_kms_key_id.empty() || writes.sse.starts_with("aws:kms"),
          "--sse-kms-key-id goes with --sse aws:kms");
  Require(Printable(writes.sse_kms_key_id) == writes.sse_kms_key_id,
          "--sse-kms-key-id must not hold control characters");
}

std::string AwsSettings::Identity() const {
  std::vector<std::string_view> parts = {endpoint_url,     profile,
                                         region,           requester_pays ? "requester" : "",
                                         writes.sse,       writes.sse_kms_key_id,
                                         writes.acl,       role_arn,
                                         role_session_name};
  for (char* const* variable = environ; *variable != nullptr; ++variable) {
    if (const std::string_view entry = *variable; entry.starts_with("AWS_") || entry.starts_with("HOME="))
      parts.push_back(entry);
  }
  return fmt::format("{}", parts);
}

}  // namespace lakepack
