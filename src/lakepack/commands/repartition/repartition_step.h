#pragma once

#include <deque>

#include "lakepack/commands/repartition/repartition.h"
#include "lakepack/exec/rewrite/rewrite_partition.h"

namespace lakepack {

/// Carries out the steps of a repartitioning: it reads a step's files, divides their rows, and publishes each
/// folder's in one swap, unless a receipt says that that has been done.
class StepRunner {
 public:
  struct Job {
    const RepartitionOptions& options;
    const RepartitionPlan& plan;
    const TextReading& text;
    const Schema& text_schema;
  };

  /// All the references must outlive it.
  StepRunner(Run& run, const Job& job, ObjectStore& source, InPlaceTable& destination, StepLog& log,
             RunResult& run_result);

  // Each returns whether the step is finished, and notes in the run why it is not.
  /// The files are named from the source's root. One that cannot be read is left for a later run.
  bool Begin(std::deque<DataFile> files);
  bool Resume(const Step& step);

 private:
  class Sink;

  bool Execute(std::deque<DataFile> files, const Step* recorded);

  uint64_t Publish(const std::string& folder, std::vector<Candidate> outputs, Batch batch,
                   PartitionResult& result);

  Run& run_;
  const Job job_;
  ObjectStore& source_;
  InPlaceTable& destination_;
  StepLog& log_;

  RunResult& run_result_;

  RewriteJob rewrite_;
  rows::Partitioner partitioner_;
  const MemoryBudget::Allowance listing_;

  const std::string temp_dir_;
};

}  // namespace lakepack
