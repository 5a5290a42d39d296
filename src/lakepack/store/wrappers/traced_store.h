#pragma once

#include "lakepack/model/uri.h"
#include "lakepack/store/wrappers/store_wrapper.h"

namespace lakepack {

/// Hears one line for each request, as it ends, from any thread. The line is plain text.
using Tracer = std::function<void(const std::string&)>;

/// Reports each request, with how it ended and how long it took. It belongs below the retries.
class TracedStore final : public StoreWrapper {
 public:
  TracedStore(std::shared_ptr<ObjectStore> inner, Uri bucket, Clock& clock, Tracer tracer)
      : StoreWrapper(std::move(inner)),
        bucket_(std::move(bucket)),
        clock_(clock),
        tracer_(std::move(tracer)) {}

  ListPage List(const ListRequest& request) override;
  GetResult Get(const GetRequest& request) override;
  std::map<std::string, std::string> GetTags(const std::string& key) override;
  Acl GetAcl(const std::string& key) override;
  std::optional<std::string> Put(const std::string& key, const Blob& body, const Precondition& when,
                                 const Attributes& attributes = {}) override;
  std::string BeginUpload(const UploadTarget& target, const Attributes& attributes) override;
  UploadedPart UploadPart(const Upload& upload, int number, const Blob& body) override;
  CompleteStatus CompleteUpload(const Upload& upload, const Precondition& when) override;
  void AbortUpload(const UploadTarget& target, const std::string& id) override;
  std::vector<std::string> ListUploads(const UploadTarget& target) override;
  std::vector<DeleteStatus> Delete(std::span<const Deletion> deletions) override;
  std::optional<std::vector<BucketRule>> GetRules(BucketSetting setting) override;

 private:
  template <typename Send>
  auto Trace(std::string_view verb, std::string_view key, std::string_view detail, Send send);

  const Uri bucket_;
  Clock& clock_;
  const Tracer tracer_;
};

}  // namespace lakepack
