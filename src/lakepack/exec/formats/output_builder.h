#pragma once

#include "lakepack/exec/input.h"
#include "lakepack/exec/verify/verifier.h"
#include "lakepack/format/parquet/merge/merger.h"

namespace lakepack {

struct OutputSettings {
  pq::MergeSettings merge;
  bool told_of_headers = false;
  Order order;  ///< In which the inputs' rows come, if any.
};

/// Builds what one swap adds, from decoded inputs of one kind, in order. Not thread-safe.
class OutputBuilder {
 public:
  /// For inputs like `first`, which is still to be added. The other arguments must outlive it.
  static std::unique_ptr<OutputBuilder> For(const Input& first, const OutputSettings& settings,
                                            pq::PageSpill& spill, const pq::Workspace& workspace);

  virtual ~OutputBuilder() = default;

  virtual bool Takes(const Input& input) const = 0;
  virtual void Add(const Input& input) = 0;

  /// True if the file that is open would take about `size` bytes if it were finished now.
  virtual bool HasReached(uint64_t size) = 0;

  /// Says how much is still to be added, which lets it divide the file evenly for its readers' cores.
  virtual void EvenOut(uint64_t input_bytes_to_come) = 0;

  /// What Drain would free, and what Shed would, at some cost to the output.
  virtual uint64_t waiting_memory() const = 0;
  virtual uint64_t working_memory() const = 0;
  virtual void Drain() = 0;
  virtual void Shed() = 0;

  /// Why its inputs must be left as they are after all, if they must.
  virtual std::optional<SkipReason> Objection() const = 0;

  /// Fills in the candidate's product and name. It has its sources.
  virtual void Finish(Candidate& candidate) && = 0;
};

/// Equal for inputs that one builder takes, and seldom for others.
uint64_t KindOf(const Input& input);

/// Why an input is left as it is if there is no other of its kind. Nothing if it is rewritten even so.
std::optional<SkipReason> ReasonWhenAlone(const Input& input);

}  // namespace lakepack
