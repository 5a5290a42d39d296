#include "lakepack/table/hive/settled_listing.h"

#include <fmt/format.h>

#include <ranges>
#include <set>

#include "lakepack/base/error.h"
#include "lakepack/table/hive/survey.h"

namespace lakepack {
namespace {

constexpr int kMostTries = 8;

// Before kDeleting every input is there, and from then on every output is. The other side is left out.
void DropDuplicates(const SwapPlan& plan, Phase phase, std::vector<DataFile>& files) {
  std::set<std::string_view> names;
  if (phase != Phase::kDeleting) {
    for (const PlannedOutput& output : plan.outputs) names.insert(output.name);
  } else if (plan.kind != SwapKind::kCopy) {
    for (const SourceFile& input : plan.inputs) names.insert(input.file.name);
  }
  std::erase_if(files, [&](const DataFile& file) { return names.contains(file.name); });
}

// With a conflict, neither side can be trusted to hold each row once.
bool IsInConflict(const SwapPlan& plan, const std::vector<DataFile>& files) {
  const auto find = [&](const std::string& name) {
    const auto found = std::ranges::lower_bound(files, name, {}, &DataFile::name);
    return found != files.end() && found->name == name ? &*found : nullptr;
  };
  const auto missing = [&](const PlannedOutput& output) { return find(output.name) == nullptr; };
  const auto replaced = [&](const SourceFile& input) {
    const DataFile* file = find(input.file.name);
    return file != nullptr && (file->etag != input.file.etag || file->modified != input.file.modified);
  };
  return plan.kind != SwapKind::kCopy &&
         (std::ranges::any_of(plan.outputs, missing) || std::ranges::any_of(plan.inputs, replaced));
}

// A renewal changes none of these, while each new swap has a new time.
bool IsSameStep(const Control& a, const Control& b) {
  return a.phase == b.phase && a.swap == b.swap && a.since == b.since;
}

std::vector<DataFile> ListSettled(const TableContext& context, const Uri& folder,
                                  const std::vector<Journal>& journals) {
  const auto read = [&] {
    std::vector<Control> controls;
    for (const Journal& journal : journals) controls.push_back(journal.ReadState());
    return controls;
  };
  std::vector<Control> before = read();
  for (int tries = 0; tries < kMostTries; ++tries) {
    const auto open =
        std::ranges::find_if(before, [](const Control& control) { return control.phase != Phase::kIdle; });
    const std::optional<SwapPlan> plan =
        open == before.end() ? std::nullopt : journals[open - before.begin()].ReadPlan(open->swap);
    std::vector<DataFile> files =
        ListDataFiles(context.store_of(folder), context.runtime.requests, folder.prefix);
    if (std::vector<Control> after = read(); !std::ranges::equal(before, after, IsSameStep)) {
      before = std::move(after);
      continue;
    }
    if (open == before.end()) return files;
    if (!plan || (open->phase == Phase::kDeleting && IsInConflict(*plan, files))) {
      throw Error(ErrorKind::kConflict,
                  fmt::format("an interrupted swap in {} needs a person; run 'lakepack recover' there",
                              folder.ToString()));
    }
    DropDuplicates(*plan, open->phase, files);
    return files;
  }
  throw Error(ErrorKind::kHeld, fmt::format("another run keeps changing {}; try again when it has finished",
                                            folder.ToString()));
}

}  // namespace

void SettleSnapshot(const TableContext& context, const std::vector<std::string>& tables,
                    const PartitionFilter& filter, Snapshot& snapshot, Time since) {
  const Uri& root = snapshot.root;
  // Listed after the data, so they show every partition in which a swap can have overlapped that.
  std::map<std::string, std::vector<Journal>> journals;
  const StateDirectory usual(context, std::nullopt, root, tables);
  for (const auto& [folder, names] :
       context.state ? usual.ListIfAllowed(Area::kJournal, since) : usual.List(Area::kJournal, since)) {
    journals[folder].push_back(usual.JournalOf(folder));
  }
  if (context.state && (context.state->local() || !root.local())) {
    const StateDirectory named(context, context.state, root, tables);
    for (const auto& [folder, names] : named.List(Area::kJournal, since))
      journals[folder].push_back(named.JournalOf(folder));
  }
  const std::vector<Partition*> journalled =
      PartitionsAt({std::from_range, std::views::keys(journals)}, filter, snapshot);
  context.runtime.requests.ParallelFor(journalled.size(), [&](size_t i) {
    Partition& partition = *journalled[i];
    partition.files = std::vector<DataFile>();
    try {
      partition.files = ListSettled(context, root.At(partition.folder), journals.at(partition.folder));
    } catch (const Error& error) {
      if (error.kind() != ErrorKind::kDenied) throw;
      // A swap may well have touched it, so no caller can do without this.
      throw Error(ErrorKind::kFailed, fmt::format("cannot tell which files of {} hold its rows: {}",
                                                  root.At(partition.folder).ToString(), error.what()));
    }
  });
}

}  // namespace lakepack
