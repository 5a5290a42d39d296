#pragma once

#include "lakepack/table/folder/journal/state_directory.h"

namespace lakepack {

/// The record of the repartitioning that fills a table. Each step is written before any of its rows are
/// published, and never changes, so a run that resumes it publishes the very same rows.
class StepLog {
 public:
  /// Reads the steps back to the last that began on an empty table. Throws kConflict.
  StepLog(const StateDirectory& state, const Uri& table);

  const std::vector<Step>& steps() const { return steps_; }
  /// The last step, unless every partition of it is known to be published.
  const Step* unfinished() const { return steps_.empty() || last_is_done_ ? nullptr : &steps_.back(); }

  /// True if a receipt says that some rows of these steps were published.
  bool HasPublished(const StateDirectory& state) const;

  /// Forgets the steps. The next one begins anew.
  void Restart() { steps_.clear(); }
  /// Throws kHeld if another run has added one meanwhile.
  void Add(Step step);
  void FinishLast();

 private:
  const Journal journal_;
  std::vector<Step> steps_;
  uint64_t count_ = 0;
  bool last_is_done_ = false;
};

}  // namespace lakepack
