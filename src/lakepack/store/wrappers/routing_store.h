#pragma once

#include "lakepack/model/uri.h"
#include "lakepack/store/wrappers/store_wrapper.h"

namespace lakepack {

/// The store of a table whose files may lie anywhere: Get, GetTags and GetAcl also take a URI for a key.
///
/// A table in a bucket can never lead to a local file.
class RoutingStore final : public StoreWrapper {
 public:
  RoutingStore(std::function<ObjectStore&(const Uri&)> store_of, const Uri& root);

  GetResult Get(const GetRequest& request) override;
  std::map<std::string, std::string> GetTags(const std::string& key) override;
  Acl GetAcl(const std::string& key) override;

 private:
  std::optional<ObjectUri> Route(std::string_view key) const;

  const std::function<ObjectStore&(const Uri&)> store_of_;
  const bool is_local_;
};

}  // namespace lakepack
