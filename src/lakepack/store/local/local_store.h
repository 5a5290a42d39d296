#pragma once

#include "lakepack/base/bytes/file.h"
#include "lakepack/base/threads/stop.h"
#include "lakepack/store/object_store.h"

namespace lakepack {

/// The local file system, whose keys are absolute paths without the leading slash.
///
/// Each write is durable when it returns. Conditions hold between processes, by locks on folders. An
/// unfinished upload is a file in the target's scratch folder, and has one part.
class LocalStore final : public ObjectStore {
 public:
  /// `stop` may end a long wait for a lock that another process has. It must outlive the store.
  explicit LocalStore(const Stop* stop = nullptr) : stop_(stop) {}

  Traits traits() const override {
    return {.part_size = UINT64_MAX, .remote = false, .lists_in_order = false};
  }
  ListPage List(const ListRequest& request) override;
  GetResult Get(const GetRequest& request) override;
  std::map<std::string, std::string> GetTags(const std::string& /*key*/) override { return {}; }
  Acl GetAcl(const std::string& /*key*/) override { return {}; }
  std::optional<std::string> Put(const std::string& key, const Blob& body, const Precondition& when,
                                 const Attributes& attributes = {}) override;
  std::string BeginUpload(const UploadTarget& target, const Attributes& attributes) override;
  UploadedPart UploadPart(const Upload& upload, int number, const Blob& body) override;
  CompleteStatus CompleteUpload(const Upload& upload, const Precondition& when) override;
  void AbortUpload(const UploadTarget& target, const std::string& id) override;
  std::vector<std::string> ListUploads(const UploadTarget& target) override;
  std::vector<DeleteStatus> Delete(std::span<const Deletion> deletions) override;
  std::optional<std::vector<BucketRule>> GetRules(BucketSetting /*setting*/) override {
    return std::vector<BucketRule>();
  }

 private:
  File LockFolder(const std::string& path) const;

  const Stop* const stop_;
};

}  // namespace lakepack
