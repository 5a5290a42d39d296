#pragma once

#include "lakepack/table/folder/journal/state_directory.h"

// A swap that moves files out of nested folders has only its partition's lease, and each of those folders has
// one of its own. The two kinds of run keep apart by each writing its own control object and then reading the
// other's: of two that overlap, one at least sees the other, and gives way.
namespace lakepack {

/// The side of the run that flattens.
class NestedFence {
 public:
  /// Recovers and releases the nested folders that some run has left held. Throws kHeld if one is in use.
  NestedFence(Run& run, const StateDirectory& state, const Uri& partition);

  /// Why a swap that has reached kCommitting must be rolled back, or nothing.
  std::string Breach() const;

 private:
  std::map<std::string, std::string> ListControls() const;

  Run& run_;
  const Journal journal_;
  const Uri partition_;
  std::map<std::string, std::string> etags_;  // Of the control objects, by folder.
};

/// The side of a run that has just taken the lease of `folder`. Throws kHeld if that is nested, and a swap
/// that flattens is open above it.
void CheckNotBeingFlattened(const StateDirectory& state, const Uri& folder);

}  // namespace lakepack
