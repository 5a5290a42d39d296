#pragma once

#include <functional>
#include <memory>

#include "lakepack/store/object_store.h"

namespace lakepack {

enum class Operation : uint8_t {
  kList,
  kGet,
  kGetTags,
  kGetAcl,
  kPut,
  kBeginUpload,
  kUploadPart,
  kCompleteUpload,
  kAbortUpload,
  kListUploads,
  kDelete,
  kGetRules,
};

/// The base of stores that add one concern to another store. Every request passes through Around.
class StoreWrapper : public ObjectStore {
 public:
  explicit StoreWrapper(std::shared_ptr<ObjectStore> inner) : inner_(std::move(inner)) {}

  Traits traits() const override { return inner_->traits(); }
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

 protected:
  /// Must call `send`, once or more, or throw.
  virtual void Around(Operation /*operation*/, const std::function<void()>& send) { send(); }

  const std::shared_ptr<ObjectStore>& inner() const { return inner_; }

 private:
  template <typename Send>
  auto Forward(Operation operation, Send send);

  std::shared_ptr<ObjectStore> inner_;
};

/// Drops the preconditions of writes, for stores that reject them. Safe only with a single writer.
class UnconditionalStore final : public StoreWrapper {
 public:
  using StoreWrapper::StoreWrapper;

  std::optional<std::string> Put(const std::string& key, const Blob& body, const Precondition& /*when*/,
                                 const Attributes& attributes = {}) override {
    return inner()->Put(key, body, {}, attributes);
  }

  CompleteStatus CompleteUpload(const Upload& upload, const Precondition& /*when*/) override {
    return inner()->CompleteUpload(upload, {});
  }
};

}  // namespace lakepack
