#include "lakepack/table/folder/reading/reconciled_listing.h"

#include <fmt/format.h>

#include <ranges>
#include <set>

namespace lakepack {
namespace {

constexpr int kMostTries = 8;

// A journal, and where its folder lies in the partition that is listed.
struct Watched {
  Journal journal;
  std::string path;
};

// Before kDeleting every input is there, and from then on every output is. The other side is left out.
void DropDuplicates(const SwapPlan& plan, Phase phase, const std::string& path,
                    std::vector<DataFile>& files) {
  std::set<std::string> names;
  if (phase != Phase::kDeleting) {
    for (const PlannedOutput& output : plan.outputs) names.insert(path + output.name);
  } else if (plan.removes_inputs()) {
    for (const SourceFile& input : plan.inputs) names.insert(path + input.file.name);
  }
  std::erase_if(files, [&](const DataFile& file) { return names.contains(file.name); });
}

// With a conflict, neither side can be trusted to hold each row once.
bool IsInConflict(const SwapPlan& plan, const std::string& path, const std::vector<DataFile>& files) {
  const auto find = [&](const std::string& name) {
    const auto found = std::ranges::lower_bound(files, path + name, {}, &DataFile::name);
    return found != files.end() && found->name == path + name ? &*found : nullptr;
  };
  const auto missing = [&](const PlannedOutput& output) { return find(output.name) == nullptr; };
  const auto replaced = [&](const SourceFile& input) {
    const DataFile* file = find(input.file.name);
    return file != nullptr && (file->etag != input.file.etag || file->modified != input.file.modified);
  };
  return plan.removes_inputs() &&
         (std::ranges::any_of(plan.outputs, missing) || std::ranges::any_of(plan.inputs, replaced));
}

// A renewal changes none of these, while each new swap has a new time.
bool IsSameStep(const Control& a, const Control& b) {
  return a.phase == b.phase && a.swap == b.swap && a.since == b.since;
}

std::vector<DataFile> ListBetweenSwaps(Run& run, const Uri& folder, const std::vector<Watched>& journals,
                                       bool with_nested) {
  const auto read = [&] {
    std::vector<Control> controls;
    for (const Watched& watched : journals) controls.push_back(watched.journal.ReadState());
    return controls;
  };
  std::vector<Control> before = read();
  for (int tries = 0; tries < kMostTries; ++tries) {
    std::map<size_t, std::optional<SwapPlan>> open;
    for (size_t i = 0; i < journals.size(); ++i) {
      if (before[i].phase == Phase::kIdle) continue;
      open[i] = journals[i].journal.ReadPlan(before[i].swap);
      with_nested |= open[i] && open[i]->flattens();
    }
    std::vector<DataFile> files =
        ListDataFiles(run.StoreOf(folder), run.requests(), folder.prefix, with_nested);
    if (std::vector<Control> after = read(); !std::ranges::equal(before, after, IsSameStep)) {
      before = std::move(after);
      continue;
    }
    for (const auto& [i, plan] : open) {
      if (!plan || (before[i].phase == Phase::kDeleting && IsInConflict(*plan, journals[i].path, files))) {
        throw Error(ErrorKind::kConflict,
                    fmt::format("an interrupted swap in {} needs a person; run 'lakepack recover' there",
                                folder.ToString()));
      }
      DropDuplicates(*plan, before[i].phase, journals[i].path, files);
    }
    return files;
  }
  throw Error(ErrorKind::kHeld, fmt::format("another run keeps changing {}; try again when it has finished",
                                            folder.ToString()));
}

}  // namespace

void ReconcileSnapshot(Run& run, const std::vector<std::string>& tables, const PartitionFilter& filter,
                       Snapshot& snapshot, Time since) {
  const Uri& root = snapshot.root;
  // Listed after the data, so they show every partition in which a swap can have overlapped that.
  std::map<std::string, std::vector<Journal>> journals;
  const StateDirectory usual(run, std::nullopt, root, tables);
  for (const auto& [folder, names] : run.settings().state ? usual.ListIfAllowed(Area::kJournal, since)
                                                          : usual.List(Area::kJournal, since)) {
    journals[folder].push_back(usual.JournalOf(folder));
  }
  if (run.settings().state && (run.settings().state->local() || !root.local())) {
    const StateDirectory named(run, run.settings().state, root, tables);
    for (const auto& [folder, names] : named.List(Area::kJournal, since))
      journals[folder].push_back(named.JournalOf(folder));
  }
  PartitionsAt({std::from_range, std::views::keys(journals)}, filter, snapshot);

  // A swap may move files out of nested folders, so those are listed with their partition, in one go.
  struct Unit {
    std::vector<Watched> journals;
    std::map<std::string, Partition*, std::less<>> folders;  // By their paths from it.
  };
  const auto unit_of = [&](const std::string& folder) {
    const std::string whole(WholePartitionOf(folder, root));
    return filter.whole_partitions || journals.contains(whole) ? whole : folder;
  };
  std::map<std::string, Unit> units;
  for (const auto& [folder, found] : journals) {
    const std::string unit = unit_of(folder);
    for (const Journal& journal : found)
      units[unit].journals.push_back({journal, folder.substr(unit.size())});
  }
  for (Partition& partition : snapshot.partitions) {
    if (const auto unit = units.find(unit_of(partition.folder)); unit != units.end())
      unit->second.folders[partition.folder.substr(unit->first.size())] = &partition;
  }
  std::vector<const std::pair<const std::string, Unit>*> selected;
  for (const auto& entry : units) {
    if (!entry.second.folders.empty()) selected.push_back(&entry);
  }
  run.requests().ParallelFor(selected.size(), [&](size_t i) {
    const auto& [folder, unit] = *selected[i];
    for (const auto& [path, partition] : unit.folders) partition->files = std::vector<DataFile>();
    const bool with_nested = filter.whole_partitions || !unit.folders.rbegin()->first.empty();
    try {
      for (DataFile& file : ListBetweenSwaps(run, root.At(folder), unit.journals, with_nested)) {
        const size_t path_size = filter.whole_partitions ? 0 : file.name.rfind('/') + 1;
        const auto data_uri = unit.folders.find(std::string_view(file.name).substr(0, path_size));
        if (data_uri != unit.folders.end())
          data_uri->second->files.emplace_back(std::move(file)).name.erase(0, path_size);
      }
    } catch (const Error& error) {
      if (error.kind() != ErrorKind::kDenied) throw;
      // A swap may well have touched it, so no caller can do without this.
      throw Error(ErrorKind::kFailed, fmt::format("cannot tell which files of {} hold its rows: {}",
                                                  root.At(folder).ToString(), error.what()));
    }
  });
}

FolderListing ListReconciled(Run& run, const Uri& root, const PartitionFilter& filter) {
  FolderListing listing = ListFolders(run, root, filter);
  ReconcileSnapshot(run, listing.tables, filter, listing.snapshot);
  return listing;
}

}  // namespace lakepack
