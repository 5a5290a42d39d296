#include "lakepack/store/wrappers/metered_store.h"

namespace lakepack {

RequestCounts& RequestCounts::operator+=(const RequestCounts& other) {
  gets += other.gets;
  lists += other.lists;
  puts += other.puts;
  deletes += other.deletes;
  catalog += other.catalog;
  return *this;
}

void Meter::CountCatalogRequest() {
  const std::scoped_lock lock(mutex_);
  ++counts_.catalog;
}

void Meter::Count(Operation operation) {
  const std::scoped_lock lock(mutex_);
  switch (operation) {
    case Operation::kGet:
    case Operation::kGetTags:
    case Operation::kGetAcl:
    case Operation::kGetRules:
      ++counts_.gets;
      break;
    case Operation::kList:
    case Operation::kListUploads:
      ++counts_.lists;
      break;
    case Operation::kPut:
    case Operation::kBeginUpload:
    case Operation::kUploadPart:
    case Operation::kCompleteUpload:
      ++counts_.puts;
      break;
    case Operation::kAbortUpload:
    case Operation::kDelete:
      ++counts_.deletes;
      break;
  }
}

RequestCounts Meter::counts() const {
  const std::scoped_lock lock(mutex_);
  return counts_;
}

}  // namespace lakepack
