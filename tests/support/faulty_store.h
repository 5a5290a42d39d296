#pragma once

#include <atomic>

#include "lakepack/base/random.h"
#include "lakepack/store/wrappers/store_wrapper.h"

namespace lakepack::test {

/// The ways in which real stores depart from a strict one. A number is the share of requests affected.
struct Oddities {
  bool if_match_writes_missing_key = false;  // MinIO
  bool ignores_delete_conditions = false;    // MinIO, moto
  bool complete_after_abort_fails = false;   // moto answers 500
  bool ignores_write_conditions = false;     // Older servers
  double empty_truncated_page = 0;           // S3, and so are those below
  double complete_fails_inside_200 = 0;
  double complete_leaves_nothing = 0;
  double complete_conflicts = 0;  // A 409, after which the upload is of no use
  double abort_returns_early = 0;
  double delete_fails_for_key = 0;
  double slow_down = 0;
  double loses_reply = 0;
  double truncates_part = 0;  // A store that checks no checksum would keep it

  static Oddities OfMinio() {
    return {.if_match_writes_missing_key = true, .ignores_delete_conditions = true};
  }
  static Oddities All();
};

/// A store with oddities, each of which strikes at random.
class FaultyStore final : public StoreWrapper {
 public:
  FaultyStore(std::shared_ptr<ObjectStore> inner, const Oddities& oddities, uint64_t seed)
      : StoreWrapper(std::move(inner)), oddities_(oddities), random_(seed) {}

  ListPage List(const ListRequest& request) override;
  std::optional<std::string> Put(const std::string& key, const Blob& body, const Precondition& when,
                                 const Attributes& attributes = {}) override;
  UploadedPart UploadPart(const Upload& upload, int number, const Blob& body) override;
  CompleteStatus CompleteUpload(const Upload& upload, const Precondition& when) override;
  void AbortUpload(const UploadTarget& target, const std::string& id) override;
  std::vector<DeleteStatus> Delete(std::span<const Deletion> deletions) override;

  /// How many times a random oddity has struck.
  int strikes() const { return strikes_; }
  void Calm() { calm_ = true; }

 protected:
  void Around(Operation operation, const std::function<void()>& send) override;

 private:
  bool Strikes(double share);

  const Oddities oddities_;
  Random random_;
  std::atomic<int> strikes_ = 0;
  std::atomic<bool> calm_ = false;
};

}  // namespace lakepack::test
