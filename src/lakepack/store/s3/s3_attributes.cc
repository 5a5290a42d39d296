#include "lakepack/store/s3/s3_attributes.h"

#include <aws/core/utils/StringUtils.h>
#include <fmt/format.h>

#include "lakepack/base/text.h"

namespace lakepack {
namespace {

namespace model = Aws::S3::Model;

constexpr std::string_view kUsualContentType = "application/octet-stream";

Time TimeOf(const Aws::Utils::DateTime& time) {
  return Time(
      std::chrono::seconds(std::min<int64_t>(time.Seconds(), Duration::max() / std::chrono::seconds(1))));
}

}  // namespace

Attributes AttributesOf(const model::GetObjectResult& result) {
  Attributes attributes{.kms_key = result.GetSSEKMSKeyId(), .content_encoding = result.GetContentEncoding()};
  attributes.encryption =
      model::ServerSideEncryptionMapper::GetNameForServerSideEncryption(result.GetServerSideEncryption());
  if (result.GetStorageClass() != model::StorageClass::STANDARD)
    attributes.storage_class = model::StorageClassMapper::GetNameForStorageClass(result.GetStorageClass());
  // It says how the object was uploaded, and some servers keep it by mistake.
  if (attributes.content_encoding == "aws-chunked") attributes.content_encoding.clear();
  const auto keep = [&](const char* name, const std::string& value) {
    if (!value.empty() && value != kUsualContentType) attributes.headers[name] = value;
  };
  keep("cache-control", result.GetCacheControl());
  keep("content-disposition", result.GetContentDisposition());
  keep("content-language", result.GetContentLanguage());
  keep("content-type", result.GetContentType());
  keep("expires", result.GetExpiresString());
  for (const auto& [name, value] : result.GetMetadata())
    attributes.headers["x-amz-meta-" + Lowercase(name)] = value;
  return attributes;
}

ObjectStatus StatusOf(const model::GetObjectResult& result) {
  const model::ReplicationStatus replication = result.GetReplicationStatus();
  ObjectStatus status{
      .has_legal_hold = result.GetObjectLockLegalHoldStatus() == model::ObjectLockLegalHoldStatus::ON,
      .is_replicated = replication != model::ReplicationStatus::NOT_SET &&
                       replication != model::ReplicationStatus::REPLICA};
  // The S3 encryption clients keep the wrapped key, or what stands for it, in the user metadata.
  for (const auto& [name, value] : result.GetMetadata()) {
    status.is_encrypted_by_client |= IsOneOf(
        Lowercase(name),
        {"x-amz-key", "x-amz-key-v2", "x-amz-3", "x-amz-cek-alg", "x-amz-iv", "x-amz-crypto-instr-file"});
  }
  if (result.GetObjectLockMode() != model::ObjectLockMode::NOT_SET)
    status.retained_until = TimeOf(result.GetObjectLockRetainUntilDate());
  // As in: expiry-date="Fri, 23 Dec 2027 00:00:00 GMT", rule-id="old logs"
  if (const std::vector<std::string_view> parts = Split(result.GetExpiration(), '"'); parts.size() > 2) {
    if (const Aws::Utils::DateTime date(std::string(parts[1]), Aws::Utils::DateFormat::RFC822);
        date.WasParseSuccessful())
      status.expires = TimeOf(date);
  }
  return status;
}

Acl AclOf(const model::GetObjectAclResult& result) {
  Acl acl;
  bool is_shared = false;
  for (const model::Grant& grant : result.GetGrants()) {
    const model::Grantee& grantee = grant.GetGrantee();
    const bool is_group = !grantee.GetURI().empty();
    if (!is_group && grantee.GetID().empty()) continue;
    is_shared |= is_group || grantee.GetID() != result.GetOwner().GetID();
    std::string permission = Lowercase(model::PermissionMapper::GetNameForPermission(grant.GetPermission()));
    std::ranges::replace(permission, '_', '-');
    std::string& grantees = acl[permission];
    grantees += fmt::format("{}{}=\"{}\"", grantees.empty() ? "" : ", ", is_group ? "uri" : "id",
                            is_group ? grantee.GetURI() : grantee.GetID());
  }
  return is_shared ? acl : Acl();
}

Headers HeadersFor(const Attributes& attributes, const WriteHeaders& demanded) {
  using Aws::Utils::StringUtils;
  Headers headers = attributes.headers;
  headers.try_emplace("content-type", kUsualContentType);
  std::string tags;
  for (const auto& [name, value] : attributes.tags)
    tags += (tags.empty() ? "" : "&") + StringUtils::URLEncode(name.c_str()) + '=' +
            StringUtils::URLEncode(value.c_str());
  const auto add = [&](const std::string& name, const std::string& value) {
    if (!value.empty()) headers[name] = value;
  };
  add("content-encoding", attributes.content_encoding);
  const std::string& encryption = demanded.sse.empty() ? attributes.encryption : demanded.sse;
  add("x-amz-server-side-encryption", encryption);
  if (encryption.starts_with("aws:kms"))
    add("x-amz-server-side-encryption-aws-kms-key-id",
        demanded.sse_kms_key_id.empty() ? attributes.kms_key : demanded.sse_kms_key_id);
  add("x-amz-acl", demanded.acl);
  add("x-amz-storage-class", attributes.storage_class);
  add("x-amz-tagging", tags);
  // A local file's ACL means nothing here, and S3 takes no grants beside a canned ACL.
  for (const auto& [permission, grantees] :
       attributes.ownership || !demanded.acl.empty() ? Acl() : attributes.acl)
    add("x-amz-grant-" + permission, grantees);
  return headers;
}

}  // namespace lakepack
