#include "lakepack/store/wrappers/routing_store.h"

namespace lakepack {

RoutingStore::RoutingStore(std::function<ObjectStore&(const Uri&)> store_of, const Uri& root)
    : StoreWrapper({std::shared_ptr<void>(), &store_of(root)}),
      store_of_(std::move(store_of)),
      is_local_(root.local()) {}

GetResult RoutingStore::Get(const GetRequest& request) {
  const std::optional<ObjectUri> object = Route(request.key);
  if (!object) return inner()->Get(request);
  GetRequest routed = request;
  routed.key = object->key;
  return store_of_(object->store).Get(routed);
}

std::map<std::string, std::string> RoutingStore::GetTags(const std::string& key) {
  const std::optional<ObjectUri> object = Route(key);
  return object ? store_of_(object->store).GetTags(object->key) : inner()->GetTags(key);
}

Acl RoutingStore::GetAcl(const std::string& key) {
  const std::optional<ObjectUri> object = Route(key);
  return object ? store_of_(object->store).GetAcl(object->key) : inner()->GetAcl(key);
}

std::optional<ObjectUri> RoutingStore::Route(std::string_view key) const {
  std::optional<ObjectUri> object =
      key.starts_with('/') || key.contains("://") ? ObjectUri::Parse(key) : std::nullopt;
  const bool is_uri =
      object && (object->store.local() ? is_local_ : key.starts_with(object->store.UriOf("")));
  return is_uri ? object : std::nullopt;
}

}  // namespace lakepack
