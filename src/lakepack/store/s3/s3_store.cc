#include "lakepack/store/s3/s3_store.h"

#include <aws/core/utils/HashingUtils.h>
#include <aws/core/utils/StringUtils.h>
#include <aws/s3/model/AbortMultipartUploadRequest.h>
#include <aws/s3/model/CompleteMultipartUploadRequest.h>
#include <aws/s3/model/CreateMultipartUploadRequest.h>
#include <aws/s3/model/DeleteObjectsRequest.h>
#include <aws/s3/model/GetObjectAclRequest.h>
#include <aws/s3/model/GetObjectRequest.h>
#include <aws/s3/model/GetObjectTaggingRequest.h>
#include <aws/s3/model/ListMultipartUploadsRequest.h>
#include <aws/s3/model/PutObjectRequest.h>
#include <aws/s3/model/UploadPartRequest.h>

#include <bit>

#include "lakepack/base/error.h"
#include "lakepack/base/text.h"
#include "lakepack/model/uri.h"
#include "lakepack/store/s3/blob_streams.h"
#include "lakepack/store/s3/bucket_rules.h"
#include "lakepack/store/s3/s3_attributes.h"
#include "lakepack/store/s3/s3_connection.h"
#include "lakepack/store/s3/s3_listing.h"

namespace lakepack {
namespace {

namespace model = Aws::S3::Model;

std::string Quoted(const std::string& etag) { return '"' + etag + '"'; }

std::string Base64(uint32_t crc32) {
  const uint32_t big_endian = std::byteswap(crc32);
  return Aws::Utils::HashingUtils::Base64Encode({reinterpret_cast<const unsigned char*>(&big_endian), 4});
}

template <typename Request>
void Apply(const Headers& headers, Request& request) {
  for (const auto& [name, value] : headers) {
    if (name == "content-type") {
      request.SetContentType(value);
    } else {
      request.SetAdditionalCustomHeaderValue(name, value);
    }
  }
}

template <typename Request>
uint32_t SetBody(Request& request, const Blob& body) {
  const uint32_t crc32 = body.Crc32();
  request.SetBody(std::make_shared<BlobStream>(body));
  request.SetContentLength(static_cast<int64_t>(body.size()));
  request.SetContentType("application/octet-stream");
  request.SetChecksumCRC32(Base64(crc32));
  return crc32;
}

// The store lacks the feature, or the object has gone, which a swap finds out before it commits.
bool HasNothing(const Aws::S3::S3Error& error) {
  return std::ranges::contains(std::array{404, 405, 501}, HttpStatus(error));
}

DeleteStatus DeleteStatusOf(const std::string& code) {
  if (code == "NoSuchKey" || code == "NotFound") return DeleteStatus::kGone;
  if (code == "PreconditionFailed") return DeleteStatus::kChanged;
  const bool transient = code == "InternalError" || code == "SlowDown" || code == "ServiceUnavailable" ||
                         code == "ConditionalRequestConflict";
  return transient ? DeleteStatus::kRetry : DeleteStatus::kDenied;
}

// The SDK drops the empty parts of a key such as a//b, and so would name another object. Its option against
// that holds for the whole process, and spoils the signature of every request to Glue or STS.
template <typename Request>
struct WithWholeKey : Request {
  explicit WithWholeKey(Request request) : Request(std::move(request)) {}

  void AddQueryStringParameters(Aws::Http::URI& uri) const override {
    Request::AddQueryStringParameters(uri);
    const std::string& key = this->GetKey();
    if (!key.contains("//") && !key.starts_with('/')) return;
    const std::vector<std::string_view> parts = Split(key, '/');
    const std::string path = uri.GetPath();
    std::vector<std::string_view> before = Split(path, '/');
    std::erase(before, "");
    before.resize(before.size() - parts.size() + std::ranges::count(parts, ""));
    uri.SetPath("");
    before.append_range(parts);
    for (const std::string_view part : before) uri.AddPathSegment(part);
  }
};

class S3Store final : public ObjectStore {
 public:
  S3Store(const std::string& bucket, const AwsSettings& settings, size_t max_connections)
      : connection_(bucket, settings, max_connections), lists_in_order_(!IsDirectoryBucket(bucket)) {}

  Traits traits() const override {
    return {.part_size = kS3PartSize, .remote = true, .lists_in_order = lists_in_order_};
  }

  ListPage List(const ListRequest& list) override { return ListS3(connection_, list); }

  GetResult Get(const GetRequest& get) override {
    BodySink sink(get.temp_dir, get.expected_size);
    auto request = NewRequest<model::GetObjectRequest>(get.key);
    if (!get.if_match.empty()) request.SetIfMatch(Quoted(get.if_match));
    if (get.range) request.SetRange(get.range->ToString());
    request.SetResponseStreamFactory([&sink] { return Aws::New<Aws::IOStream>("lakepack", &sink); });
    const auto outcome = connection_.client()->GetObject(request);
    sink.ThrowIfFailed();
    if (!outcome.IsSuccess()) {
      const Aws::S3::S3Error& error = outcome.GetError();
      if (error.GetExceptionName() == "NoSuchKey") return {.status = GetStatus::kMissing};
      if (error.GetExceptionName() == "InvalidObjectState") return {.status = GetStatus::kArchived};
      if (HttpStatus(error) == 412) return {.status = GetStatus::kChanged};
      connection_.Fail(error, "read", get.key);
    }
    const model::GetObjectResult& result = outcome.GetResult();
    std::string etag = Unquoted(result.GetETag());
    if (!get.if_match.empty() && etag != get.if_match) return {.status = GetStatus::kChanged};
    Blob body = std::move(sink).Finish();
    if (get.range && result.GetContentRange().empty()) {  // A server may ignore the range, and send it all.
      const auto [start, size] = get.range->Within(body.size());
      body = body.Slice(start, size);
    }
    return {.body = std::move(body),
            .etag = std::move(etag),
            .attributes = AttributesOf(result),
            .has_tags = result.GetTagCount() > 0,
            .object = StatusOf(result)};
  }

  std::map<std::string, std::string> GetTags(const std::string& key) override {
    const auto outcome =
        connection_.client()->GetObjectTagging(NewRequest<model::GetObjectTaggingRequest>(key));
    if (!outcome.IsSuccess() && HasNothing(outcome.GetError())) return {};
    if (!outcome.IsSuccess()) connection_.Fail(outcome.GetError(), "read the tags of", key);
    std::map<std::string, std::string> tags;
    for (const model::Tag& tag : outcome.GetResult().GetTagSet()) tags[tag.GetKey()] = tag.GetValue();
    return tags;
  }

  Acl GetAcl(const std::string& key) override {
    const auto outcome = connection_.client()->GetObjectAcl(NewRequest<model::GetObjectAclRequest>(key));
    if (outcome.IsSuccess()) return AclOf(outcome.GetResult());
    if (HasNothing(outcome.GetError()) ||
        (HttpStatus(outcome.GetError()) == 403 && !IsMissigned(outcome.GetError())))
      return {};
    connection_.Fail(outcome.GetError(), "read the ACL of", key);
  }

  std::optional<std::string> Put(const std::string& key, const Blob& body, const Precondition& when,
                                 const Attributes& attributes) override {
    auto request = NewRequest<model::PutObjectRequest>(key);
    SetBody(request, body);
    Apply(HeadersFor(attributes, connection_.write_headers()), request);
    if (when.if_absent) request.SetIfNoneMatch("*");
    if (!when.if_match.empty()) request.SetIfMatch(Quoted(when.if_match));
    const auto outcome = connection_.client()->PutObject(request);
    if (outcome.IsSuccess()) return Unquoted(outcome.GetResult().GetETag());
    const Aws::S3::S3Error& error = outcome.GetError();
    if (HttpStatus(error) == 412 || error.GetExceptionName() == "NoSuchKey") return std::nullopt;
    connection_.Fail(error, "write", key);
  }

  std::string BeginUpload(const UploadTarget& target, const Attributes& attributes) override {
    auto request = NewRequest<model::CreateMultipartUploadRequest>(target.key);
    request.SetChecksumAlgorithm(model::ChecksumAlgorithm::CRC32);
    Apply(HeadersFor(attributes, connection_.write_headers()), request);
    const auto outcome = connection_.client()->CreateMultipartUpload(request);
    if (!outcome.IsSuccess()) connection_.Fail(outcome.GetError(), "begin uploading", target.key);
    return outcome.GetResult().GetUploadId();
  }

  UploadedPart UploadPart(const Upload& upload, int number, const Blob& body) override {
    auto request = NewRequest<model::UploadPartRequest>(upload.target.key);
    request.SetUploadId(upload.id);
    request.SetPartNumber(number);
    const uint32_t crc32 = SetBody(request, body);
    const auto outcome = connection_.client()->UploadPart(request);
    if (!outcome.IsSuccess()) connection_.Fail(outcome.GetError(), "upload", upload.target.key);
    return {.etag = Unquoted(outcome.GetResult().GetETag()), .crc32 = crc32};
  }

  CompleteStatus CompleteUpload(const Upload& upload, const Precondition& when) override {
    model::CompletedMultipartUpload parts;
    int number = 0;
    for (const UploadedPart& part : upload.parts) {
      parts.AddParts(model::CompletedPart()
                         .WithPartNumber(++number)
                         .WithETag(Quoted(part.etag))
                         .WithChecksumCRC32(Base64(part.crc32)));
    }
    auto request = NewRequest<model::CompleteMultipartUploadRequest>(upload.target.key);
    request.SetUploadId(upload.id);
    request.SetMultipartUpload(std::move(parts));
    if (when.if_absent) request.SetIfNoneMatch("*");
    const auto outcome = connection_.client()->CompleteMultipartUpload(request);
    if (outcome.IsSuccess()) return CompleteStatus::kCompleted;
    const Aws::S3::S3Error& error = outcome.GetError();
    const std::string& code = error.GetExceptionName();
    if (HttpStatus(error) == 412 || code == "PreconditionFailed") return CompleteStatus::kKeyExists;
    // After a 409, or the loss of a part, this upload can never be completed.
    if (code == "NoSuchUpload" || code == "InvalidPart" || HttpStatus(error) == 409)
      return CompleteStatus::kUploadGone;
    connection_.Fail(error, "complete the upload of", upload.target.key);
  }

  void AbortUpload(const UploadTarget& target, const std::string& id) override {
    auto request = NewRequest<model::AbortMultipartUploadRequest>(target.key);
    request.SetUploadId(id);
    const auto outcome = connection_.client()->AbortMultipartUpload(request);
    if (!outcome.IsSuccess() && outcome.GetError().GetExceptionName() != "NoSuchUpload") {
      connection_.Fail(outcome.GetError(), "abort the upload of", target.key);
    }
  }

  std::vector<std::string> ListUploads(const UploadTarget& target) override {
    auto request = connection_.NewRequest<model::ListMultipartUploadsRequest>();
    request.SetPrefix(target.key);
    const auto outcome = connection_.client()->ListMultipartUploads(request);
    if (!outcome.IsSuccess()) connection_.Fail(outcome.GetError(), "list the uploads of", target.key);
    std::vector<std::string> ids;
    for (const model::MultipartUpload& upload : outcome.GetResult().GetUploads()) {
      if (upload.GetKey() == target.key) ids.push_back(upload.GetUploadId());
    }
    return ids;
  }

  std::vector<DeleteStatus> Delete(std::span<const Deletion> deletions) override {
    if (deletions.empty()) return {};
    model::Delete batch;
    batch.SetQuiet(true);
    for (const Deletion& deletion : deletions) {
      auto object = model::ObjectIdentifier().WithKey(deletion.key);
      if (!deletion.if_match.empty()) object.SetETag(Quoted(deletion.if_match));
      batch.AddObjects(std::move(object));
    }
    auto request = connection_.NewRequest<model::DeleteObjectsRequest>();
    request.SetDelete(std::move(batch));
    // Older servers know only this checksum.
    using Aws::Utils::HashingUtils;
    request.SetAdditionalCustomHeaderValue(
        "content-md5", HashingUtils::Base64Encode(HashingUtils::CalculateMD5(request.SerializePayload())));
    const auto outcome = connection_.client()->DeleteObjects(request);
    if (!outcome.IsSuccess()) {
      if (outcome.GetError().GetExceptionName() == "AccessDenied")
        return {deletions.size(), DeleteStatus::kDenied};
      connection_.Fail(outcome.GetError(), "delete", deletions.front().key);
    }
    std::vector<DeleteStatus> results(deletions.size(), DeleteStatus::kGone);
    for (const model::Error& error : outcome.GetResult().GetErrors()) {
      const auto failed = std::ranges::find(deletions, error.GetKey(), &Deletion::key);
      if (failed == deletions.end())
        throw Error(ErrorKind::kFailed, "cannot delete " + error.GetKey() + ": " + error.GetMessage());
      results[failed - deletions.begin()] = DeleteStatusOf(error.GetCode());
    }
    return results;
  }

  std::optional<std::vector<BucketRule>> GetRules(BucketSetting setting) override {
    return ReadBucketRules(connection_, setting);
  }

 private:
  template <typename Request>
  WithWholeKey<Request> NewRequest(const std::string& key) const {
    WithWholeKey request(connection_.NewRequest<Request>());
    request.SetKey(key);
    return request;
  }

  S3Connection connection_;
  const bool lists_in_order_;
};

}  // namespace

std::shared_ptr<ObjectStore> OpenS3Store(const std::string& bucket, const AwsSettings& settings,
                                         size_t max_connections) {
  if (bucket.ends_with("--table-s3")) {
    throw Error(
        ErrorKind::kFailed,
        "s3://" + bucket +
            " belongs to Amazon S3 Tables, whose buckets cannot be listed, so lakepack could not check what "
            "it writes there. S3 Tables compacts its own tables: see its maintenance settings");
  }
  return std::make_shared<S3Store>(bucket, settings, max_connections);
}

}  // namespace lakepack
