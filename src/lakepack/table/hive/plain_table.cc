#include "lakepack/table/hive/plain_table.h"

#include <fmt/format.h>

#include <ranges>
#include <set>

#include "lakepack/base/error.h"
#include "lakepack/store/transfer.h"
#include "lakepack/table/hive/journalled_transaction.h"
#include "lakepack/table/hive/layout.h"
#include "lakepack/table/hive/markers.h"
#include "lakepack/table/hive/nested_folders.h"
#include "lakepack/table/hive/output_name.h"
#include "lakepack/table/hive/survey.h"
#include "lakepack/table/hive/warnings.h"

namespace lakepack {
namespace {

class InPlaceTransaction final : public JournalledTransaction {
 public:
  InPlaceTransaction(const TableContext& context, const StateDirectory& state, const Uri& folder,
                     const std::vector<std::string>& leftovers, bool whole_partition)
      : JournalledTransaction(context, folder, state.JournalOf(folder.prefix), leftovers),
        whole_partition_(whole_partition) {
    CheckNotBeingLifted(state, folder);
    if (whole_partition)
      swapper_.SetFence([fence = NestedFence(context, state, folder)] { return fence.Breach(); });
  }

  std::vector<DataFile> Refresh(std::vector<DataFile> files) override {
    // The snapshot was listed without the lease, so another run may have swapped files during it or since.
    if (swapper_.lease().has_history() || whole_partition_ || files.empty()) {
      files = std::vector<DataFile>();
      files = ListDataFiles(store_, runtime_.requests, swapper_.folder().prefix, whole_partition_);
    }
    for (const DataFile& file : files) {
      if (IsOutputName(file.name)) outputs_.insert(file.name);
    }
    CheckMayDelete();
    return files;
  }

 private:
  // Publishing an output and then being unable to delete its inputs would leave rows doubled.
  void CheckMayDelete() {
    const Uri& folder = swapper_.folder();
    const Deletion absent{folder.prefix + "_lakepack-probe-" + runtime_.run_id, std::string(32, '0')};
    if (store_.Delete({&absent, 1}).front() == DeleteStatus::kDenied) {
      throw Error(ErrorKind::kDenied, fmt::format("may not delete files in {}, so nothing was changed there; "
                                                  "allow it, or write a copy with --output",
                                                  folder.ToString()));
    }
  }

  void Describe(const Change& change, const std::string& id, SwapPlan& plan) override {
    plan.kind = change.batch            ? SwapKind::kWrite
                : change.undoes.empty() ? SwapKind::kCompact
                                        : SwapKind::kUndo;
    const std::string greatest = plan.inputs.empty()
                                     ? fmt::format("part-{}.parquet", FormatCompactTime(runtime_.clock.Now()))
                                     : plan.inputs.back().file.name;
    for (size_t i = 0; i < change.added.size(); ++i) {
      const NewFile& file = change.added[i];
      plan.outputs[i].name = file.original_name.empty()
                                 ? MergedName(change, i, greatest, id)
                                 : RestoredName(LiftedName(greatest), id, i, BaseName(file.original_name));
    }
    if (plan.inputs.empty()) return;
    const auto input_name = [](const SourceFile& input) -> const std::string& { return input.file.name; };
    plan.neighbours.clear();
    for (auto name = outputs_.lower_bound(plan.inputs.front().file.name); name != outputs_.end(); ++name) {
      if (!std::ranges::binary_search(plan.inputs, *name, {}, input_name)) plan.neighbours.push_back(*name);
    }
  }

  void Note(const SwapPlan& plan) override {
    for (const PlannedOutput& output : plan.outputs) outputs_.insert(output.name);
  }

  const bool whole_partition_;
  std::set<std::string> outputs_;  // That are known to have been made under this journal.
};

// A swap that is open there would be invisible from --state, and its duplicates merged in for good.
void CheckNothingOpenInUsualPlace(const TableContext& context, const Uri& root,
                                  const std::vector<std::string>& tables, const StateDirectory& named) {
  const StateDirectory usual(context, std::nullopt, root, tables);
  for (const auto& [folder, names] : usual.ListIfAllowed(Area::kJournal)) {
    const Journal journal = usual.JournalOf(folder);
    if (SwapIdsIn(names).empty() ||
        journal.Folder(Area::kJournal) == named.JournalOf(folder).Folder(Area::kJournal))
      continue;
    throw Error(ErrorKind::kConflict, fmt::format("a run without --state has a swap open in {}, under {}; "
                                                  "run 'lakepack recover' without --state first",
                                                  root.At(folder).ToString(), journal.state().ToString()));
  }
}

}  // namespace

Snapshot PlainTable::Load(const PartitionFilter& filter) {
  Survey survey = SurveyFolders(context_, root_, filter);
  Snapshot& snapshot = survey.snapshot;
  whole_partitions_ = filter.whole_partitions;
  if (const std::string table(TableRoot(root_.prefix));
      filter.for_writing && !std::ranges::contains(survey.tables, table))
    survey.tables.insert(survey.tables.begin(), table);
  state_ = std::make_unique<StateDirectory>(context_, context_.state, root_, survey.tables);
  state_->CheckPlacement();
  if (context_.state) CheckNothingOpenInUsualPlace(context_, root_, survey.tables, *state_);
  journals_ = state_->List(Area::kJournal);
  std::erase_if(journals_, [](const auto& entry) { return SwapIdsIn(entry.second).empty(); });
  for (Partition* partition : PartitionsAt({std::from_range, std::views::keys(journals_)}, filter, snapshot))
    partition->unsettled = true;
  snapshot.newest_outputs = NewestOutputs(snapshot);
  return std::move(snapshot);
}

std::vector<std::string> PlainTable::Warnings(const std::vector<std::string>& folders) {
  return InPlaceWarnings(context_, root_, folders);
}

std::vector<Uri> PlainTable::FindInterrupted() {
  // On S3 the journal's place does not depend on what the table holds, so that need not be listed.
  std::vector<std::string> tables;
  if (root_.local()) tables = SurveyFolders(context_, root_, PartitionFilter::Nothing()).tables;
  state_ = std::make_unique<StateDirectory>(context_, context_.state, root_, std::move(tables));
  journals_ = state_->List(Area::kJournal);
  std::vector<std::string> folders;
  for (const auto& [folder, names] : journals_) folders.push_back(folder);
  std::vector<char> interrupted(folders.size());
  context_.runtime.requests.ParallelFor(folders.size(), [&](size_t i) {
    const auto unreleased = [&] {
      try {
        const Control control = state_->JournalOf(folders[i]).ReadState();
        return !control.owner.empty() || control.phase != Phase::kIdle;
      } catch (const Error& error) {
        if (error.kind() != ErrorKind::kConflict) throw;
        return true;  // It is reported for its own partition, and holds up no other.
      }
    };
    interrupted[i] = static_cast<char>(!LeftoversOf(folders[i]).empty() || unreleased());
  });
  std::vector<Uri> found;
  for (size_t i = 0; i < folders.size(); ++i) {
    if (interrupted[i] != 0) found.push_back(root_.At(folders[i]));
  }
  return found;
}

std::unique_ptr<Transaction> PlainTable::Begin(const std::string& folder) {
  return std::make_unique<InPlaceTransaction>(context_, *state_, root_.At(folder), LeftoversOf(folder),
                                              whole_partitions_);
}

Recovery PlainTable::Recover(const Uri& uri, IfHeld if_held, bool abandon) {
  const std::string& folder = uri.prefix;
  Swapper swapper(context_, uri, state_->JournalOf(folder), if_held);
  try {
    // Since the crash, a table format may have adopted both the outputs and their inputs.
    const bool open = swapper.lease().control().phase != Phase::kIdle;
    if (const auto managed =
            open ? ExamineAncestors(store(), root_.At(folder + "_/")).managed : std::nullopt) {
      throw Error(
          ErrorKind::kConflict,
          fmt::format("a swap is open in {}, which now has {}, so its files were left as they are; "
                      "remove any doubled rows through that table, then run 'lakepack recover --abandon'",
                      swapper.folder().ToString(), root_.Spell(managed->marker)));
    }
    return {swapper.Recover(LeftoversOf(folder))};
  } catch (const Error& error) {
    if (!abandon || error.kind() != ErrorKind::kConflict) throw;
    return {swapper.Abandon()};
  }
}

std::vector<std::string> PlainTable::LeftoversOf(const std::string& folder) const {
  const auto found = journals_.find(folder);
  return found == journals_.end() ? std::vector<std::string>() : SwapIdsIn(found->second);
}

// An archive's name begins with its expiry. One whose swap is still open may hold the only copy of some rows.
void PlainTable::RemoveExpired() {
  const std::string now = '_' + FormatCompactTime(context_.runtime.clock.Now());
  for (const auto& [folder, names] : state_->List(Area::kArchives)) {
    const Journal journal = state_->JournalOf(folder);
    std::vector<Deletion> expired;
    for (const std::string& name : names) {
      if (name.starts_with('_') && name.ends_with(".tar") && name < now)
        expired.push_back({journal.ArchiveTarget(name).key});
    }
    if (expired.empty()) continue;
    if (journal.ReadState().phase != Phase::kIdle) continue;
    DeleteAll(journal.store(), context_.runtime.requests, expired.size(),
              [&](size_t i) { return expired[i]; });
  }
}

}  // namespace lakepack
