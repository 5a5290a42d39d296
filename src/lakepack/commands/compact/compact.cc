#include "lakepack/commands/compact/compact.h"

#include <fmt/ranges.h>

#include "lakepack/base/text.h"
#include "lakepack/commands/common/registration.h"
#include "lakepack/commands/compact/compact_outcome.h"
#include "lakepack/model/hive/layout.h"
#include "lakepack/table/folder/swap/lineage.h"

namespace lakepack {
namespace {

// Each waits on a dozen requests in a row, so many must overlap. Memory may allow fewer.
constexpr size_t kMostPartitionsAtOnce = 32;

// A file is held in the listing, and later in a swap's plan. The allocator cannot always reuse one for the
// other.
uint64_t ListingMemory(const Snapshot& snapshot) {
  uint64_t bytes = 0;
  for (const Partition& partition : snapshot.partitions) {
    for (const DataFile& file : partition.files) bytes += MemoryOf(file) + sizeof(SourceFile);
  }
  return bytes;
}

// Takes a fold's changes, and commits none.
class TrialTransaction final : public Transaction {
 public:
  Settlement Commit(Change /*change*/) override { return {}; }
};

}  // namespace

Compaction::Compaction(Run& run, CompactOptions options)
    : Compaction(run, options, LoadForCompaction(run, options)) {}

Compaction::Compaction(Run& run, const CompactOptions& options, LoadedTable loaded)
    : run_(run),
      options_(options),
      table_(std::move(loaded.table)),
      kept_(table_->store(), run.SpoolDir(), PartitionMemory{run.memory().total / 2}.kept_in_spool()),
      store_(kept_),
      snapshot_(std::move(loaded.snapshot)),
      text_(PrepareTextReading(run, options_.text, snapshot_.declared)),
      review_(run, snapshot_, store_, kept_),
      plan_{.made_at = run.clock().Now()} {
  Review();
  if (const uint64_t nested = plan_.Total().nested_files; nested > 0) {
    snapshot_.warnings.push_back(
        fmt::format("Engines that skip nested folders will now see the rows of the {} in them.",
                    Counted(nested, "file")));
  }
  kept_.KeepNoMore();
}

void Compaction::Review() {
  // Unless that is accepted, the run stops at the hazard.
  store_.DoWithoutTags();
  const Treatment how = treatment();
  review_.Sample(
      [&](const Partition& each) {
        return SelectFiles(each, options_.files.sizes, plan_.made_at, UINT64_MAX, how);
      },
      how, options_.to ? nullptr : &text_);
  if (!options_.to && !how.arranges && !options_.request.unify_schemas) review_.FindLoneFiles(text_);
  if (how.purpose == Purpose::kDelete) review_.ReadReceipts();
  plan_ = MakePlan();
  CheckSomethingMayChange();
  std::vector<size_t> changed;
  for (const PartitionPlan& partition : plan_.partitions) {
    if (partition.merged.files + partition.copied.files > 0) changed.push_back(partition.index);
  }
  if (!changed.empty()) {
    snapshot_.warnings.append_range(table_->Warnings());
    snapshot_.warnings.append_range(options_.files.Warnings());
    hazards_ = review_.FindHazards(changed, table_->in_place(), how);
    hazards_.merge(table_->FindHazards());
  }
  store_.DoWithoutTags(hazards_.contains(Hazard::kTags));
  if (options_.to && (plan_.Total().merged.files > 0 || !snapshot_.text_in_copy.empty())) PlanSchema();
  if (!changed.empty()) review_.CheckColumns(options_.arrangement, schema_.columns);
}

CompactionPlan Compaction::MakePlan() const {
  return PlanCompaction(snapshot_, options_.files.sizes,
                        {.now = plan_.made_at,
                         .max_bytes = options_.max_bytes.value_or(UINT64_MAX),
                         .swap_style = table_->swap_style(),
                         .keeps_originals = options_.keep_originals.has_value(),
                         .remote_destination = !options_.output.value_or(snapshot_.root).local(),
                         .treatment = treatment()});
}

// A table that was named, and of which nothing may be changed, is refused as a table format's is.
void Compaction::CheckSomethingMayChange() const {
  if (!table_->in_place() || plan_.partitions_with_work() > 0) return;
  const auto is_ignored = [](const Partition& each) { return each.evidence.claim == Claim::kIgnored; };
  const bool is_all_ignored = std::ranges::all_of(snapshot_.partitions, is_ignored);
  for (const PartitionPlan& plan : plan_.partitions) {
    const Partition& partition = snapshot_.partitions[plan.index];
    if (plan.refusal.empty() || !partition.doubled.empty()) continue;
    if (partition.evidence.is_named && (is_all_ignored || !is_ignored(partition)))
      throw Error(ErrorKind::kFailed, fmt::format("refusing to change {}: {}", plan.uri, plan.refusal));
  }
}

// Nothing for a folder that was only found under a prefix, or that its owner has protected.
std::optional<Error> Compaction::RefusalOf(const PartitionPlan& plan) const {
  const Partition& partition = snapshot_.partitions[plan.index];
  if (!plan.obstacle.empty()) return FoldRefusal(plan.uri, plan.obstacle);
  if (!partition.doubled.empty())
    return Error(ErrorKind::kConflict, fmt::format("left {} alone: {}", plan.uri, partition.doubled));
  if (plan.refusal.empty() || !table_->in_place() || !partition.evidence.is_named ||
      partition.evidence.claim == Claim::kIgnored)
    return std::nullopt;
  return Error(ErrorKind::kFailed, fmt::format("left files of {} alone: {}", plan.uri, plan.refusal));
}

bool Compaction::IsExcluded(const Partition& partition, const DataFile& file) const {
  return !options_.filter.exclude.empty() &&
         Excludes(options_.filter.exclude, snapshot_.root,
                  partition.folder.substr(snapshot_.root.prefix.size()) + file.name);
}

Treatment Compaction::treatment() const {
  const Converting converting = table_->in_place() ? Converting::kInPlace : Converting::kToCopy;
  const Purpose in_copy = options_.to ? Purpose::kConvertIntoCopy : Purpose::kMergeIntoCopy;
  const Purpose in_place = table_->swap_style() == SwapStyle::kCommit ? Purpose::kCommit : Purpose::kDelete;
  return {.converting = options_.to ? converting : Converting::kNo,
          .arranges = !options_.arrangement.empty(),
          .mark = options_.arrangement.Mark(),
          .folds = options_.arrangement.folds(),
          .flattens = options_.request.flatten,
          .purpose = table_->in_place() ? in_place : in_copy,
          .assume_plain = options_.filter.assume_plain,
          .known_reason = [this](const Partition& partition, const DataFile& file) {
            return IsExcluded(partition, file) ? SkipReason::kExcluded : review_.ReasonFor(partition, file);
          }};
}

void Compaction::PlanSchema() {
  schema_ = PlanConversion(run_, kept_, snapshot_, text_, options_.output.value_or(snapshot_.root),
                           std::bind_front(&Compaction::IsExcluded, this));
  if (schema_.columns.empty()) return;
  std::vector<std::string>& warnings = snapshot_.warnings;
  if (!text_.options.schema && !options_.filter.where.empty())
    warnings.emplace_back(
        "The schema comes from the selected partitions alone. Pass it as --schema to give others the same.");
  if (!table_->in_place()) return;
  warnings.emplace_back(
      "The catalog's format must change to Parquet too, for the table and each partition, and so must "
      "its writers'. Until then, queries of converted partitions fail.");
  if (!options_.keep_originals)
    warnings.emplace_back("The text cannot be had back from Parquet, since no originals are kept.");
}

void Compaction::Preview() {
  is_previewed_ = true;

  if (options_.arrangement.folds() && plan_.Total().merged.files > 0)
    trial_ = RunPartitions(/*is_trial=*/true);
  for (const PartitionResult& partition : trial_ ? trial_->partitions : std::vector<PartitionResult>()) {
    if (partition.problem && partition.problem->kind() == ErrorKind::kUsage) throw Error(*partition.problem);
  }
}

RunResult Compaction::Execute() {
  RequireAccepted(hazards_, options_.accept);
  run_.stop().Enter(Stop::Stage::kChanging);
  if (plan_.partitions_with_work() > 0) table_->CheckWritable();
  RunResult run_result = RunPartitions(/*is_trial=*/false);
  SettlePending(*table_, run_result);

  const auto has_work_left = [](const PartitionResult& result) {
    return result.skipped.contains(SkipReason::kNotReached) ||
           (result.problem && result.problem->kind() == ErrorKind::kStopped);
  };
  if (std::ranges::any_of(run_result.partitions, has_work_left))
    run_result.stopped = std::max(run_.stop().cause(), StopCause::kMaxBytes);
  if (treatment().purpose == Purpose::kDelete && run_.stop().cause() != StopCause::kStoreFailing)
    CheckNotOverwritten(run_, snapshot_, plan_, run_result);
  CheckMergedSome(plan_, options_, run_result);
  RemoveExpired(*table_, run_result);
  if (const auto& name = options_.register_as) {
    Register(run_, *name, options_.output ? *options_.output : options_.table,
             {schema_.columns, snapshot_.declared.keys}, run_result);
  }
  return run_result;
}

RunResult Compaction::RunPartitions(bool is_trial) {
  const MemoryBudget::Allowance listing(run_.partition_budget(), ListingMemory(snapshot_));
  const pq::Workspace workspace{run_.cpu(), run_.page_budget(), run_.memory().limits()};
  Verifier verifier(options_.files.verify, workspace);
  std::optional<txt::Converter> converter;
  if (!schema_.columns.empty()) {
    // A file ends between these row groups, so they are small beside it.
    const uint64_t step =
        std::min({kMiB, options_.files.sizes.target_size / 16, options_.files.row_group_aim() / 4});
    converter.emplace(schema_.columns, text_.options.instants, step);
  }
  const bool converts = options_.to.has_value();
  const bool deletes = treatment().purpose == Purpose::kDelete;
  InputDecoder decoder(
      {text_, options_.request.split_records, converts, converter ? &*converter : nullptr, deletes,
       options_.filter.assume_plain, plan_.made_at, snapshot_.declared.materialized_keys},
      verifier, workspace);
  std::optional<pq::Unifier::Scope> unites;
  if (snapshot_.declared.ignores_required) unites = pq::Unifier::Scope::kNullability;
  if (options_.request.unify_schemas) unites = pq::Unifier::Scope::kAll;
  const CompactionJob job{run_,
                          *table_,
                          store_,
                          workspace,
                          verifier,
                          decoder,

                          options_.arrangement,
                          converts,
                          unites,
                          deletes};

  RunResult run_result{.partitions = std::vector<PartitionResult>(plan_.partitions.size()),
                       .incomplete_copy = !table_->in_place() && !snapshot_.managed.empty()};
  ForEachPartition(run_, kMostPartitionsAtOnce, [&](const StartPartition& start) {
    for (size_t i = 0; i < plan_.partitions.size(); ++i) {
      const PartitionPlan& plan = plan_.partitions[i];
      PartitionResult& result = run_result.partitions[i] = {.uri = plan.uri, .skipped = plan.skipped};
      if (!plan.has_work()) {
        NoteUncopied(plan, result);
        result.problem = RefusalOf(plan);
        continue;
      }
      start(result,
            PartitionMemory::WantedFor(plan.merged.bytes + plan.copied.bytes, !options_.arrangement.empty()),
            [&](const PartitionMemory& memory) { CompactPartition(job, plan, memory, is_trial, result); });
    }
  });
  return run_result;
}

// Its files may have changed since the plan, and so may what its receipts say of them.
void Compaction::Refresh(Transaction& transaction, Partition& partition) const {
  if (is_previewed_ && treatment().purpose == Purpose::kDelete) partition.files = std::vector<DataFile>();
  partition.files = transaction.Refresh(std::move(partition.files));
  if (treatment().purpose != Purpose::kDelete) return;
  const std::vector<DataFile> returned =
      FindReturnedFiles(run_, snapshot_.LocationOf(partition), partition.files);
  if (!returned.empty()) partition.doubled = DescribeReturned(returned);
}

void Compaction::CompactPartition(const CompactionJob& job, const PartitionPlan& plan,
                                  const PartitionMemory& memory, bool is_trial, PartitionResult& result) {
  Partition& partition = snapshot_.partitions[plan.index];
  // Settling goes ahead even when time is up, since until then rows may be doubled.
  if (run_.stop().ends_work() || (run_.stop().ends_reading() && !plan.unsettled)) {
    result.skipped.clear();
    for (const DataFile& file : partition.files) result.skipped[SkipReason::kNotReached].Add(file);
    return;
  }
  const std::unique_ptr<Transaction> transaction =
      is_trial ? std::make_unique<TrialTransaction>() : table_->Begin(partition.folder);
  result.recovered = transaction->recovered();
  if (!is_trial) Refresh(*transaction, partition);
  result.skipped.clear();

  const std::string nearby = is_trial ? "" : table_->NearbySpoolDir(partition.folder);
  const std::string spool_dir = run_.SpoolDir(nearby);
  pq::MergeSettings merge = options_.files.ForMerge(memory, spool_dir);
  merge.will_sync = spool_dir == nearby;
  RollingWriter::Settings settings{.output = {.merge = std::move(merge),
                                              .told_of_headers = text_.options.header.has_value(),
                                              .order = options_.arrangement.sort_by},
                                   .small_size = options_.files.sizes.small_limit(),
                                   .converts_in_one_swap = treatment().converting == Converting::kInPlace};
  settings.evens_row_groups = snapshot_.partitions.size() == 1 && !options_.files.row_group_size;
  if (options_.keep_originals && !is_trial)
    settings.keep_originals_until = job.run.clock().Now() + *options_.keep_originals;
  const Treatment how = treatment();
  const auto [reasons, obstacle, refusal] =
      SelectFiles(partition, options_.files.sizes, plan_.made_at, plan.most_bytes, how);
  if (!obstacle.empty()) throw FoldRefusal(plan.uri, obstacle);
  if (options_.arrangement.folds() && !transaction->has_all_files() && !partition.files.empty())
    throw FoldRefusal(plan.uri,
                      "the copy has some of its files already; empty that partition of the destination");
  PartitionCompactor(job, *transaction, snapshot_.root.At(partition.folder), settings, memory, result)
      .Execute(is_trial ? partition.files : std::exchange(partition.files, {}), reasons,
               [&](const DataFile& file) { return GroupOf(file, partition.evidence, how); });
  if (std::string note = transaction->Finish(run_.stop().ends_reading()); !note.empty())
    result.notes.push_back(std::move(note));
  result.problem = RefusalOf({.index = plan.index, .uri = plan.uri, .refusal = refusal});
}

void Compaction::NoteUncopied(const PartitionPlan& plan, PartitionResult& result) const {
  const auto unsafe = plan.skipped.find(SkipReason::kUnsafeName);
  if (table_->in_place() || unsafe == plan.skipped.end()) return;
  for (const std::string& name : unsafe->second.names)
    result.bad_files.push_back(MissingFromCopy(plan.uri + '/' + name, kSkipReasonTexts[unsafe->first]));
}

}  // namespace lakepack
