#include "lakepack/store/keeping_store.h"

#include "lakepack/base/units.h"

namespace lakepack {
namespace {

// What an object counts as, at least, which bounds the memory that their records take.
constexpr uint64_t kLeastObjectSize = 64 * kKiB;

}  // namespace

KeepingStore::KeepingStore(ObjectStore& inner, std::string spool_dir, uint64_t room)
    : StoreWrapper({std::shared_ptr<ObjectStore>(), &inner}),
      spool_dir_(std::move(spool_dir)),
      room_(inner.traits().remote ? room : 0) {}

GetResult KeepingStore::Get(const GetRequest& request) {
  if (request.range || request.if_match.empty()) return inner()->Get(request);
  std::unique_lock lock(mutex_);
  const auto kept = kept_.extract(request.key);
  lock.unlock();
  if (kept && kept.mapped().first == request.if_match) {
    GetResult result = kept.mapped().second;
    if (Buffer bytes; request.spool_dir.empty()) {
      result.body.Read(0, {bytes.Extend(result.body.size()), result.body.size()});
      result.body = Blob(std::move(bytes));
    }
    return result;
  }
  GetResult result = inner()->Get(request);
  if (result.status == GetStatus::kOk && result.body.size() > 0) Keep(request, result);
  return result;
}

void KeepingStore::KeepNoMore() {
  const std::scoped_lock lock(mutex_);
  room_ = 0;
}

void KeepingStore::Keep(const GetRequest& request, GetResult result) {
  const uint64_t size = result.body.size();
  std::unique_lock lock(mutex_);
  if (std::max(size, kLeastObjectSize) > room_) return;
  room_ -= std::max(size, kLeastObjectSize);
  if (!file_) file_ = File::Temporary(spool_dir_);
  const uint64_t offset = std::exchange(file_size_, file_size_ + size);
  lock.unlock();
  result.body.WriteTo(*file_, offset);
  result.body = Blob(file_, offset + size).Slice(offset, size);
  lock.lock();
  kept_[request.key] = {request.if_match, std::move(result)};
}

}  // namespace lakepack
