#include "lakepack/commands/undo.h"

#include <fmt/format.h>

#include <deque>

#include "lakepack/exec/verify/verifier.h"
#include "lakepack/model/hive/layout.h"
#include "lakepack/model/hive/plain_evidence.h"
#include "lakepack/store/transfer.h"
#include "lakepack/table/bucket_review.h"
#include "lakepack/table/folder/journal/state_directory.h"
#include "lakepack/table/open_table.h"

namespace lakepack {
namespace {

bool WasCommitted(const SwapPlan& receipt) {
  return receipt.ending && receipt.ending->outcome == SwapOutcome::kCommitted;
}

// What later swaps did with an output.
struct Descendant {
  PlannedOutput file;     // An undo of a later run brings it back under a new name.
  std::string merged_by;  // The run that has it in an output of its own.
  bool undone = false;
};

Descendant Follow(const Journal& journal, const SwapPlan& receipt, const PlannedOutput& output) {
  Descendant fate{.file = output};
  std::string merging_swap;
  size_t position = 0;
  for (const std::string& id : journal.ListReceipts()) {
    if (id <= receipt.id) continue;
    const SwapPlan later = journal.ReadReceipt(id);
    if (!WasCommitted(later)) continue;
    const auto input = std::ranges::find(later.inputs, fate.file.name,
                                         [](const SourceFile& source) { return source.file.name; });
    if (later.undoes == receipt.id) {
      fate.undone = true;
    } else if (!merging_swap.empty() && later.undoes == merging_swap) {
      fate = {.file = later.outputs.at(position)};
    } else if ((later.kind == SwapKind::kCompact || later.kind == SwapKind::kWrite) &&
               input != later.inputs.end()) {
      fate.merged_by = later.run_id;
      merging_swap = later.id;
      position = input - later.inputs.begin();
    }
  }
  return fate;
}

}  // namespace

// What lies under one folder.
class Undo::Root {
 public:
  Root(Run& run, const Uri& root, std::string run_id, bool assume_plain);

  bool knows_run() const { return !folders_.empty(); }
  void Plan(UndoPlan& plan, std::vector<Replaced>& replaced);
  void Execute(RunResult& run_result);

 private:
  struct Step {
    SwapPlan receipt;
    std::vector<SourceFile> outputs;  // Under its present name.
  };

  // The id of a swap that publishes a batch goes on after the run's.
  bool IsOfRun(const std::string& swap_id) const {
    const std::string rest = swap_id.substr(swap_id.find('-') + 1);
    return rest == run_id_ ||
           (rest.starts_with(run_id_ + "-b") && rest.size() == run_id_.size() + Journal::SuffixOf({}).size());
  }
  std::vector<std::string> SwapsIn(const std::string& folder) const;
  // Nothing if the swap is not in effect. Throws if it is, and cannot be undone.
  std::optional<Step> PlanStep(const Partition& partition, const std::string& swap_id) const;
  void UndoPartition(const std::string& folder, PartitionResult& result, StopCause& stopped);

  Run& run_;
  const std::string run_id_;
  const bool assume_plain_;
  const OpenedTable opened_;
  InPlaceTable& table_;
  const Snapshot& snapshot_;
  const StateDirectory& state_;
  std::set<std::string> folders_;
};

Undo::Undo(Run& run, const UndoOptions& options)
    : run_(run), plan_{.run_id = options.run_id, .accepted = options.accept} {
  const Address& table = options.table;
  const std::string& run_id = options.run_id;
  for (const Uri& root : OpenTable(run, table, {.use = Use::kRecover}).in_place->Roots()) {
    if (auto undone_root = std::make_shared<Root>(run, root, run_id, options.request.assume_plain);
        undone_root->knows_run())
      roots_.push_back(std::move(undone_root));
  }
  if (roots_.empty()) {
    throw Error(ErrorKind::kFailed,
                fmt::format("found no receipt of run {} for {}; check the id, and --state if the run had one",
                            run_id, table.ToString()));
  }
  std::vector<Replaced> replaced;
  for (const auto& undone_root : roots_) undone_root->Plan(plan_, replaced);
  if (plan_.partitions == 0 && plan_.appends > 0)
    throw Error(
        ErrorKind::kFailed,
        fmt::format("cannot undo run {}: it only added rows, and replaced no file that could be brought back",
                    run_id));
  plan_.hazards = BucketSettings(run).Review(replaced, /*deletes=*/true).hazards;
}

RunResult Undo::Execute() {
  RequireAccepted(plan_.hazards, plan_.accepted);
  run_.stop().Enter(Stop::Stage::kChanging);
  RunResult run_result;
  for (const auto& undone_root : roots_) undone_root->Execute(run_result);
  return run_result;
}

Undo::Root::Root(Run& run, const Uri& root, std::string run_id, bool assume_plain)
    : run_(run),
      run_id_(std::move(run_id)),
      assume_plain_(assume_plain),
      opened_(OpenTable(run, root, {Use::kUndo, {.assume_plain = assume_plain}})),
      table_(*opened_.in_place),
      snapshot_(opened_.snapshot),
      state_(table_.StateOf(root)) {
  for (const auto& [folder, names] : state_.List(Area::kReceipts)) {
    if (IsHidden(folder.substr(root.prefix.size())))
      continue;  // A catalog's partition there is a place of its own.
    if (std::ranges::any_of(names, [&](const std::string& name) { return IsOfRun(Journal::SwapIdOf(name)); }))
      folders_.insert(folder);
  }
  for (const Partition& partition : snapshot_.partitions) {
    // The run may have died before its first receipt here.
    if (!partition.needs_recovery) continue;
    const Control control = state_.JournalOf(partition.folder).ReadState();
    if (IsOfRun(control.swap)) folders_.insert(partition.folder);
  }
}

void Undo::Root::Plan(UndoPlan& plan, std::vector<Replaced>& replaced) {
  for (const std::string& folder : std::set(folders_)) {
    const auto listed = std::ranges::lower_bound(snapshot_.partitions, folder, {}, &Partition::folder);
    const Partition missing{.folder = folder};
    const Partition& partition =
        listed != snapshot_.partitions.end() && listed->folder == folder ? *listed : missing;
    if (partition.needs_recovery) {  // Its open swap, which may be an earlier try at this undo, is recovered
                                     // first.
      ++plan.partitions_to_recover;
      continue;
    }
    const uint64_t planned = plan.originals.files;
    Replaced files{.folder = snapshot_.root.At(folder)};
    for (const std::string& id : SwapsIn(folder)) {
      const std::optional<Step> step = PlanStep(partition, id);
      if (!step) continue;
      plan.appends += step->receipt.inputs.empty() ? 1 : 0;
      for (const SourceFile& output : step->outputs) {
        plan.outputs.Add(output.file.size);
        files.Add(output.file);
      }
      for (const SourceFile& original : step->receipt.inputs) plan.originals.Add(original.file.size);
    }
    if (plan.originals.files == planned) {
      folders_.erase(folder);
      continue;
    }
    replaced.push_back(std::move(files));
    // The names of the other files do not matter, since only lakepack's own are deleted.
    const std::string reason =
        ReasonToLeave(partition.evidence, {}, /*of_text=*/false, Purpose::kDelete, assume_plain_);
    if (!reason.empty())
      throw Error(ErrorKind::kFailed,
                  fmt::format("cannot undo run {} in {}: {}", run_id_, snapshot_.UriOf(partition), reason));
  }
  plan.partitions += folders_.size();
}

void Undo::Root::Execute(RunResult& run_result) {
  if (!folders_.empty()) table_.CheckWritable();
  std::deque<PartitionResult> results;
  ForEachPartition(run_, 1, [&](const StartPartition& start) {
    for (const std::string& folder : folders_) {
      PartitionResult& result = results.emplace_back(snapshot_.root.At(folder).ToString());
      start(result, 0,
            [&](const PartitionMemory& /*memory*/) { UndoPartition(folder, result, run_result.stopped); });
    }
  });
  run_result.partitions.append_range(results | std::views::as_rvalue);
}

std::vector<std::string> Undo::Root::SwapsIn(const std::string& folder) const {
  std::vector<std::string> ids = state_.JournalOf(folder).ListReceipts();
  std::erase_if(ids, [&](const std::string& id) { return !IsOfRun(id); });
  std::ranges::reverse(ids);  // A writer replaces its own outputs.
  return ids;
}

std::optional<Undo::Root::Step> Undo::Root::PlanStep(const Partition& partition,
                                                     const std::string& swap_id) const {
  const Journal journal = state_.JournalOf(partition.folder);
  Step step{.receipt = journal.ReadReceipt(swap_id)};
  const SwapPlan& receipt = step.receipt;
  if (!WasCommitted(receipt)) return std::nullopt;
  if (receipt.inputs.empty()) return step;
  // Files that were only moved have their own bytes still.
  const auto size_of = [](const SourceFile& input) { return input.file.size; };
  const auto was_decoded = [](const SourceFile& input) { return input.rows > 0; };
  if (receipt.flattens() && receipt.archive.empty() && std::ranges::none_of(receipt.inputs, was_decoded) &&
      std::ranges::equal(receipt.inputs, receipt.outputs, {}, size_of, &PlannedOutput::size))
    return std::nullopt;
  const auto refuse = [&](const std::string& cause) {
    throw Error(ErrorKind::kFailed, fmt::format("cannot undo run {}: {}", run_id_, cause));
  };
  if (receipt.archive.empty()) refuse("it was not made with --keep-originals");

  for (const PlannedOutput& made : receipt.outputs) {
    const Descendant fate = Follow(journal, receipt, made);
    if (fate.undone) return std::nullopt;
    const std::string uri = snapshot_.root.UriOf(partition.folder + fate.file.name);
    if (fate.merged_by == run_id_) continue;  // That swap is undone first, and brings it back.
    if (!fate.merged_by.empty())
      refuse(fmt::format("its output {} has since been merged again, by run {}; undo that run first", uri,
                         fate.merged_by));
    const auto output = std::ranges::lower_bound(partition.files, fate.file.name, {}, &DataFile::name);
    if (output == partition.files.end() || output->name != fate.file.name || output->etag != fate.file.etag) {
      refuse(fmt::format(
          "its output {} has since been deleted or replaced, so its rows may be elsewhere or unwanted", uri));
    }
    step.outputs.push_back({*output, made.rows});
  }
  if (ListKeys(journal.store(), journal.ArchiveTarget(receipt.archive).key).empty()) {
    refuse(
        fmt::format("its originals, kept until {}, have been removed", FormatTime(receipt.archive_expires)));
  }
  return step;
}

void Undo::Root::UndoPartition(const std::string& folder, PartitionResult& result, StopCause& stopped) {
  const auto interrupted = [&] {
    stopped = run_.stop().cause();
    return stopped != StopCause::kNone;
  };
  if (interrupted()) return;
  const std::unique_ptr<Transaction> transaction = table_.Begin(folder);
  result.recovered = transaction->recovered();
  Partition partition{folder, transaction->Refresh({})};
  const Journal journal = state_.JournalOf(folder);
  for (const std::string& id : SwapsIn(folder)) {
    const std::optional<Step> step = PlanStep(partition, id);
    if (!step || step->receipt.inputs.empty() || interrupted()) continue;
    if (step->outputs.size() < step->receipt.outputs.size())
      throw Error(
          ErrorKind::kFailed,
          fmt::format("cannot undo swap {}, since a later swap of the same run is still in effect", id));
    const std::string key = journal.ArchiveTarget(step->receipt.archive).key;
    const GetResult archive =
        journal.store().Get({.key = key, .temp_dir = run_.TempDir(table_.NearbyTempDir(folder))});
    if (archive.status != GetStatus::kOk)
      throw Error(ErrorKind::kFailed,
                  journal.state().UriOf(key) + " has gone, or is archived and must be restored");
    CommitAndNote(*transaction,
                  Verifier::ApproveRestore(
                      id, step->outputs,
                      step->receipt.input_attributes.value_or(step->receipt.outputs.front().attributes),
                      step->receipt.inputs, archive.body, step->receipt.reordered),
                  result);
    if (step->receipt.batch) partition.files = transaction->Refresh({});
  }
}

}  // namespace lakepack
