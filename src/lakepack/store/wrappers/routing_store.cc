#include "lakepack/store/wrappers/routing_store.h"

namespace lakepack {

RoutingStore::RoutingStore(std::function<ObjectStore&(const Uri&)> store_of, const Uri& home)
    : StoreWrapper({std::shared_ptr<void>(), &store_of(home)}),
      store_of_(std::move(store_of)),
      is_local_(home.local()) {}

GetResult RoutingStore::Get(const GetRequest& request) {
  const std::optional<ObjectUri> object = Route(request.key);
  if (!object) return inner()->Get(request);
  GetRequest routed = request;
  routed.key = object->key;
  return store_of_({object->bucket}).Get(routed);
}

std::map<std::string, std::string> RoutingStore::GetTags(const std::string& key) {
  const std::optional<ObjectUri> object = Route(key);
  return object ? store_of_({object->bucket}).GetTags(object->key) : inner()->GetTags(key);
}

Acl RoutingStore::GetAcl(const std::string& key) {
  const std::optional<ObjectUri> object = Route(key);
  return object ? store_of_({object->bucket}).GetAcl(object->key) : inner()->GetAcl(key);
}

std::optional<ObjectUri> RoutingStore::Route(std::string_view key) const {
  if (!key.starts_with("s3://") && !(is_local_ && key.starts_with('/'))) return std::nullopt;
  return ObjectUri::Parse(key);
}

}  // namespace lakepack
