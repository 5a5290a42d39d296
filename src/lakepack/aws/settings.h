#pragma once

#include <string>

namespace lakepack {

/// How to reach AWS. What is left empty is found as the AWS CLI finds it.
struct AwsSettings {
  /// Such as those that a catalog hands out for one table.
  struct Keys {
    std::string id;
    std::string secret;
    std::string token;
  };

  std::string endpoint_url;
  std::string profile;
  std::string region;
  bool requester_pays = false;
  Keys keys;
};

}  // namespace lakepack
