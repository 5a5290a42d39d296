#include "lakepack/store/retrying_store.h"

#include <algorithm>
#include <numeric>

#include "lakepack/base/error.h"

namespace lakepack {

std::string RetryingStore::BeginUpload(const UploadTarget& target, const Attributes& attributes) {
  std::string id;
  int tries = 0;
  Around(Operation::kBeginUpload, [&] {
    ++tries;
    id = inner()->BeginUpload(target, attributes);
  });
  if (tries > 1) {
    for (const std::string& other : ListUploads(target)) {
      if (other != id) AbortUpload(target, other);
    }
  }
  return id;
}

std::vector<DeleteStatus> RetryingStore::Delete(std::span<const Deletion> deletions) {
  std::vector<DeleteStatus> results(deletions.size(), DeleteStatus::kRetry);
  Around(Operation::kDelete, [&] {
    std::vector<Deletion> batch;
    for (size_t i = 0; i < deletions.size(); ++i) {
      if (results[i] == DeleteStatus::kRetry) batch.push_back(deletions[i]);
    }
    const std::vector<DeleteStatus> answers = inner()->Delete(batch);
    size_t next = 0;
    for (DeleteStatus& result : results) {
      if (result == DeleteStatus::kRetry) result = answers.at(next++);
    }
    if (const auto left = std::ranges::find(results, DeleteStatus::kRetry); left != results.end()) {
      throw Error(ErrorKind::kRetry, "the store failed to delete " + deletions[left - results.begin()].key);
    }
  });
  return results;
}

}  // namespace lakepack
