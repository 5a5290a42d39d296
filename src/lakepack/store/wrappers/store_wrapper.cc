#include "lakepack/store/wrappers/store_wrapper.h"

namespace lakepack {

template <typename Send>
auto StoreWrapper::Forward(Operation operation, Send send) {
  decltype(send()) result{};
  Around(operation, [&] { result = send(); });
  return result;
}

ListPage StoreWrapper::List(const ListRequest& request) {
  return Forward(Operation::kList, [&] { return inner_->List(request); });
}

GetResult StoreWrapper::Get(const GetRequest& request) {
  return Forward(Operation::kGet, [&] { return inner_->Get(request); });
}

std::map<std::string, std::string> StoreWrapper::GetTags(const std::string& key) {
  return Forward(Operation::kGetTags, [&] { return inner_->GetTags(key); });
}

Acl StoreWrapper::GetAcl(const std::string& key) {
  return Forward(Operation::kGetAcl, [&] { return inner_->GetAcl(key); });
}

std::optional<std::string> StoreWrapper::Put(const std::string& key, const Blob& body,
                                             const Precondition& when, const Attributes& attributes) {
  return Forward(Operation::kPut, [&] { return inner_->Put(key, body, when, attributes); });
}

std::string StoreWrapper::BeginUpload(const UploadTarget& target, const Attributes& attributes) {
  return Forward(Operation::kBeginUpload, [&] { return inner_->BeginUpload(target, attributes); });
}

UploadedPart StoreWrapper::UploadPart(const Upload& upload, int number, const Blob& body) {
  return Forward(Operation::kUploadPart, [&] { return inner_->UploadPart(upload, number, body); });
}

CompleteStatus StoreWrapper::CompleteUpload(const Upload& upload, const Precondition& when) {
  return Forward(Operation::kCompleteUpload, [&] { return inner_->CompleteUpload(upload, when); });
}

void StoreWrapper::AbortUpload(const UploadTarget& target, const std::string& id) {
  Around(Operation::kAbortUpload, [&] { inner_->AbortUpload(target, id); });
}

std::vector<std::string> StoreWrapper::ListUploads(const UploadTarget& target) {
  return Forward(Operation::kListUploads, [&] { return inner_->ListUploads(target); });
}

std::vector<DeleteStatus> StoreWrapper::Delete(std::span<const Deletion> deletions) {
  return Forward(Operation::kDelete, [&] { return inner_->Delete(deletions); });
}

std::optional<std::vector<BucketRule>> StoreWrapper::GetRules(BucketSetting setting) {
  return Forward(Operation::kGetRules, [&] { return inner_->GetRules(setting); });
}

}  // namespace lakepack
