#pragma once

#include "lakepack/table/folder/swap/swap.h"

namespace lakepack {

/// The swaps that a listing of a partition's journal shows: open, or left behind.
std::vector<std::string> SwapIdsIn(const std::vector<std::string>& names);

/// What changing a partition in place and writing a copy of it have in common.
class JournalledTransaction : public LeasedTransaction {
 public:
  std::optional<CommitResult> recovered() const final { return recovered_; }
  std::optional<Batch> FindPublished(const Batch& batch) const final {
    return swapper_.journal().FindPublished(batch);
  }
  bool StillHolds(const Batch& batch) const final;
  void KeepAlive() final { swapper_.lease().KeepAlive(); }
  CommitResult Commit(Change change) final;

 protected:
  /// Takes the lease and recovers earlier work. `leftovers` are as for Swapper::Recover.
  JournalledTransaction(Run& run, const Uri& folder, Journal journal,
                        const std::vector<std::string>& leftovers);

  /// Fills in the plan's kind, and names each output, with `id` to make the names new.
  virtual void Describe(const Change& change, const std::string& id, SwapPlan& plan) = 0;

  /// Called with each plan that has ended, however it did.
  virtual void Note(const SwapPlan& plan) = 0;

  Run& run_;
  ObjectStore& store_;
  Swapper swapper_;

 private:
  std::optional<CommitResult> recovered_;
};

}  // namespace lakepack
