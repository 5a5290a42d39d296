#pragma once

#include <atomic>

#include "lakepack/store/wrappers/store_wrapper.h"

namespace lakepack {

/// Decides how much is read of the attributes that cost a request of their own. Thread-safe.
class AttributeStore final : public StoreWrapper {
 public:
  /// `inner` must outlive it.
  explicit AttributeStore(ObjectStore& inner) : StoreWrapper({std::shared_ptr<ObjectStore>(), &inner}) {}

  /// Makes each Get give the ACL too. No reply shows that an object has an ACL, so this is for tables where a
  /// sample has found one.
  void ReadAcls() { reads_acls_ = true; }
  bool reads_acls() const { return reads_acls_; }
  /// Takes an object whose tags may not be read to have none.
  void DoWithoutTags(bool does = true) { needs_tags_ = !does; }

  GetResult Get(const GetRequest& request) override;
  std::map<std::string, std::string> GetTags(const std::string& key) override;

 private:
  std::atomic<bool> reads_acls_ = false;
  std::atomic<bool> needs_tags_ = true;
};

}  // namespace lakepack
