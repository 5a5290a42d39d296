#pragma once

#include <mutex>

#include "lakepack/store/wrappers/store_wrapper.h"

namespace lakepack {

/// Requests, in the classes that S3 bills.
struct RequestCounts {
  uint64_t gets = 0;
  uint64_t lists = 0;
  uint64_t puts = 0;  ///< With the POSTs of multipart uploads.
  uint64_t deletes = 0;
  uint64_t catalog = 0;  ///< To Glue.

  uint64_t total() const { return gets + lists + puts + deletes + catalog; }
  RequestCounts& operator+=(const RequestCounts& other);
};

/// Counts requests across stores. Thread-safe.
class Meter {
 public:
  void Count(Operation operation);
  void CountCatalogRequest();
  RequestCounts counts() const;

 private:
  mutable std::mutex mutex_;
  RequestCounts counts_;
};

/// Counts each request. It belongs below the retries, so that the counts are what is billed.
class MeteredStore final : public StoreWrapper {
 public:
  MeteredStore(std::shared_ptr<ObjectStore> inner, Meter& meter)
      : StoreWrapper(std::move(inner)), meter_(meter) {}

 protected:
  void Around(Operation operation, const std::function<void()>& send) override {
    meter_.Count(operation);
    send();
  }

 private:
  Meter& meter_;
};

}  // namespace lakepack
