#include "lakepack/format/parquet/merge/page_spill.h"

#include "lakepack/base/units.h"

namespace lakepack::pq {
namespace {

// A file's space comes back when its last page goes, so no one file takes all of a long run's pages.
constexpr uint64_t kSpillFileSize = 256 * kMiB;

}  // namespace

Blob PageSpill::Keep(std::string_view header, std::string_view body) {
  const uint64_t size = header.size() + body.size();
  std::unique_lock lock(mutex_);
  if (in_memory_ + size <= allowance_) {
    in_memory_ += size;
    lock.unlock();
    Buffer page;
    page.Reserve(size);
    page.Append(header);
    page.Append(body);
    return Blob(std::move(page));
  }
  if (!file_ || file_size_ >= kSpillFileSize) {
    file_ = File::Temporary(spool_dir_);
    file_size_ = 0;
  }
  const std::shared_ptr<File> file = file_;
  const uint64_t offset = std::exchange(file_size_, file_size_ + size);
  lock.unlock();
  file->WriteAt(offset, header);
  file->WriteAt(offset + header.size(), body);
  return Blob(file, offset + size).Slice(offset, size);
}

void PageSpill::Release(Blob page) {
  const std::scoped_lock lock(mutex_);
  if (page.in_memory()) in_memory_ -= page.size();
  page = {};
}

}  // namespace lakepack::pq
