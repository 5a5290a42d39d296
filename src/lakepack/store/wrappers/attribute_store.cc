#include "lakepack/store/wrappers/attribute_store.h"

#include "lakepack/base/error.h"

namespace lakepack {

GetResult AttributeStore::Get(const GetRequest& request) {
  GetResult result = inner()->Get(request);
  if (reads_acls_ && result.status == GetStatus::kOk) result.attributes.acl = inner()->GetAcl(request.key);
  return result;
}

std::map<std::string, std::string> AttributeStore::GetTags(const std::string& key) {
  try {
    return inner()->GetTags(key);
  } catch (const Error& error) {
    if (needs_tags_ || error.kind() != ErrorKind::kDenied) throw;
    return {};
  }
}

}  // namespace lakepack
