#pragma once

#include <mutex>

#include "lakepack/store/store_wrapper.h"

namespace lakepack {

/// Lets work that reads its files twice pay for one GET of each. What is read through it is kept in the
/// spool, as far as there is room, and what is read again is then given from there. Thread-safe.
class KeepingStore final : public StoreWrapper {
 public:
  /// `inner` must outlive it.
  KeepingStore(ObjectStore& inner, std::string spool_dir, uint64_t room);

  /// Only whole objects of a remote store that are asked for by ETag are kept.
  GetResult Get(const GetRequest& request) override;

  /// Ends the first reading.
  void KeepNoMore();

 private:
  void Keep(const GetRequest& request, GetResult result);

  const std::string spool_dir_;
  std::mutex mutex_;
  uint64_t room_;
  std::shared_ptr<File> file_;
  uint64_t file_size_ = 0;
  std::map<std::string, std::pair<std::string, GetResult>> kept_;  // By key, with the ETag asked for.
};

}  // namespace lakepack
