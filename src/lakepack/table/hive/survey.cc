#include "lakepack/table/hive/survey.h"

#include <fmt/format.h>
#include <fmt/ranges.h>

#include <set>

#include "lakepack/base/error.h"
#include "lakepack/base/text.h"
#include "lakepack/base/units.h"
#include "lakepack/table/hive/layout.h"
#include "lakepack/table/hive/managed_tables.h"
#include "lakepack/table/hive/markers.h"
#include "lakepack/table/hive/narrowed_listing.h"
#include "lakepack/table/hive/output_name.h"

namespace lakepack {
namespace {

DataFile ToDataFile(const ObjectInfo& object, std::string_view folder) {
  return {object.key.substr(folder.size()), object.etag, object.size, object.modified, object.kind};
}

void SortByName(std::vector<DataFile>& files) {
  if (!std::ranges::is_sorted(files, {}, &DataFile::name)) std::ranges::sort(files, {}, &DataFile::name);
}

// Ends a listing whose other keys are of no use, since a table format owns them all.
struct Owned : std::exception {};

class Surveyor {
 public:
  Surveyor(const Uri& root, const PartitionFilter& filter, uint64_t memory)
      : root_(root), filter_(filter), memory_(memory), managed_(root.prefix) {}

  void Add(const ObjectInfo& object) {
    const std::string_view key = object.key;
    const std::string_view path = key.substr(root_.prefix.size());
    if (FindStateFolder(key) != std::string_view::npos) return;
    const std::string_view folder = key.substr(0, key.rfind('/') + 1);
    if (folder != last_folder_) EnterFolder(folder);
    if (key.ends_with('/') || path.empty()) return;
    managed_.Note(ManagedByFile(key));
    if (IsHidden(path)) {
      ++hidden_files_;
      return;
    }
    if (current_ == nullptr) {
      home_ = filter_.whole_partitions ? WholePartitionOf(folder, root_) : folder;
      current_ = &FolderOf(home_);
    }
    current_->looks_like_data |= IsNamedLikeParquet(path) || path.ends_with(".c000");
    const bool is_example = filter_.for_reading && current_->files.empty() && object.size > 0;
    if (!current_->selected && !is_example) return;
    Spend(MemoryOf(current_->files.emplace_back(ToDataFile(object, home_))));
  }

  bool is_owned() const {
    const ManagedTable* owner = managed_.OwnerOf(root_.prefix);
    return owner != nullptr && OwnsAllBelow(*owner);
  }

  Survey Finish(const Ancestry& ancestry) && {
    if (!ancestry.staging.empty()) staging_.emplace(ParentFolder(ancestry.staging), ancestry.staging);
    Survey survey{.snapshot = {.root = root_, .hidden_files = hidden_files_}};
    std::set<std::string> tables;
    for (auto& [folder, found] : folders_) {
      if (managed_.OwnerOf(folder) != nullptr) continue;
      const std::string_view table = TableRoot(folder);
      // A README or two beside the tables does not make their parent a table.
      const bool stray =
          table == folder && !found.looks_like_data && folder == root_.prefix && folders_.size() > 1;
      if (!stray) tables.emplace(table);
      if (!found.selected) {
        if (!found.files.empty()) survey.snapshot.passed_over.push_back({folder, std::move(found.files)});
        continue;
      }
      SortByName(found.files);
      found.files.shrink_to_fit();
      Partition& partition = survey.snapshot.partitions.emplace_back(folder, std::move(found.files));
      if (stray && folder.empty()) partition.busy = "it lies at the bucket's root, outside any table";
      if (const auto staging = FindEnclosing(staging_, folder);
          staging != staging_.end() && staging->first.starts_with(table)) {
        partition.busy = fmt::format("a job is writing to {}; delete that folder if the job is dead",
                                     root_.Spell(staging->second));
      }
    }
    survey.tables.assign(tables.begin(), tables.end());
    survey.snapshot.plain_tables = tables.size();
    survey.snapshot.managed = ancestry.managed ? std::vector{*ancestry.managed} : managed_.Outermost();
    if (filter_.whole_partitions) GuardNestedTables(survey.snapshot);
    if (!tables.empty() && !filter_.for_reading) CheckFilterKeys();
    return survey;
  }

 private:
  struct Folder {
    bool selected = false;
    bool looks_like_data = false;
    std::vector<DataFile> files;
  };

  void EnterFolder(std::string_view folder) {
    last_folder_ = folder;
    current_ = nullptr;
    managed_.Note(ManagedByFolder(folder));
    if (const std::string_view staging = StagingFolder(folder); !staging.empty())
      staging_.emplace(
          filter_.whole_partitions ? WholePartitionOf(ParentFolder(staging), root_) : ParentFolder(staging),
          staging);
  }

  // Their files have been taken for the partition's.
  void GuardNestedTables(Snapshot& snapshot) const {
    for (const ManagedTable& table : snapshot.managed) {
      const auto above =
          std::ranges::find(snapshot.partitions, PartitionRoot(table.folder), &Partition::folder);
      if (above != snapshot.partitions.end())
        above->busy =
            fmt::format("{} in it is a table that another system manages", root_.Spell(table.folder));
    }
  }

  Folder& FolderOf(std::string_view folder) {
    const auto [entry, added] = folders_.try_emplace(std::string(folder));
    if (added) {
      const PartitionValues values = ValuesOf(folder);
      for (const auto& [key, value] : values) keys_.insert(key);
      entry->second.selected = filter_.Selects(folder.substr(root_.prefix.size()), values);
      Spend(512 + (2 * folder.size()));
    }
    return entry->second;
  }

  void Spend(uint64_t bytes) {
    spent_ += bytes;
    if (spent_ <= memory_) return;
    throw Error(ErrorKind::kFailed,
                fmt::format("the listing of {} needs more than the {} that --memory leaves for it; raise "
                            "--memory, or take less at a time with --where, --shard or a longer prefix",
                            root_.ToString(), FormatSize(memory_)));
  }

  // A misspelt key would otherwise select nothing, and look like success.
  void CheckFilterKeys() const {
    for (const Comparison& comparison : filter_.where) {
      if (keys_.contains(Lowercase(comparison.name))) continue;
      throw Error(ErrorKind::kUsage,
                  fmt::format("--where names '{}', which is no partition key under {}; {}", comparison.name,
                              root_.ToString(),
                              keys_.empty() ? "it has no partitions"
                                            : fmt::format("the keys are {}", fmt::join(keys_, ", "))));
    }
  }

  const Uri& root_;
  const PartitionFilter& filter_;
  const uint64_t memory_;
  uint64_t spent_ = 0;
  uint64_t hidden_files_ = 0;
  std::optional<std::string> last_folder_;
  Folder* current_ = nullptr;
  std::string home_;  // Its key.
  std::map<std::string, Folder> folders_;
  ManagedTables managed_;
  std::map<std::string, std::string, std::less<>> staging_;  // By the folder that holds it.
  std::set<std::string> keys_;
};

}  // namespace

Survey SurveyFolders(const TableContext& context, const Uri& root, const PartitionFilter& filter) {
  CheckIsNotState(root);
  ObjectStore& store = context.store_of(root);
  // Read as they lie, the files under one of Delta's random prefixes would give deleted rows.
  constexpr size_t kRandomPrefixSize = 2;
  const bool looks_above = !filter.for_reading || MayBeOwnedFromAbove(root.prefix) ||
                           BaseName(root.prefix).size() == kRandomPrefixSize;
  const Ancestry ancestry = looks_above ? ExamineAncestors(store, root) : Ancestry();
  std::optional<Surveyor> surveyor;
  const auto start = [&] { surveyor.emplace(root, filter, context.listing_memory); };
  const auto add = [&](std::span<ObjectInfo> objects) {
    for (const ObjectInfo& object : objects) surveyor->Add(object);
    if (surveyor->is_owned()) throw Owned();
  };
  start();
  ThreadPool& pool = context.runtime.requests;
  ListingOrder order = ListingOrder::kInKeyOrder;
  try {
    if (!ancestry.managed) {
      order = filter.for_reading ? ListNarrowed(store, pool, root.prefix, filter, {add, start})
                                 : ListInParallel(store, pool, {.prefix = root.prefix}, {add, start});
    }
  } catch (const Owned&) {  // NOLINT(bugprone-empty-catch): the survey has the owner.
  }
  Survey survey = std::move(*surveyor).Finish(ancestry);
  survey.order = order;
  if (!ancestry.unchecked.empty()) {
    survey.snapshot.warnings.push_back(
        fmt::format("{} may not be listed, so it was not checked for a table format that owns these files.",
                    ancestry.unchecked));
  }
  return survey;
}

std::vector<Partition*> PartitionsAt(const std::set<std::string>& wanted, const PartitionFilter& filter,
                                     Snapshot& snapshot) {
  std::set<std::string> folders;
  for (const std::string& folder : wanted)
    folders.emplace(filter.whole_partitions ? WholePartitionOf(folder, snapshot.root) : folder);
  std::vector<Partition>& partitions = snapshot.partitions;
  const size_t listed = partitions.size();
  for (const std::string& folder : folders) {
    const std::string_view path = std::string_view(folder).substr(snapshot.root.prefix.size());
    const auto owns = [&](const ManagedTable& table) { return folder.starts_with(table.folder); };
    if (!IsHidden(path) && filter.Selects(path, ValuesOf(folder)) &&
        std::ranges::none_of(snapshot.managed, owns) &&
        !std::ranges::binary_search(std::span(partitions).first(listed), folder, {}, &Partition::folder)) {
      partitions.push_back({.folder = folder});
    }
  }
  std::ranges::sort(partitions, {}, &Partition::folder);
  std::vector<Partition*> found;
  for (Partition& partition : partitions) {
    if (folders.contains(partition.folder)) found.push_back(&partition);
  }
  return found;
}

std::vector<DataFile> ListDataFiles(ObjectStore& store, ThreadPool& pool, const std::string& folder,
                                    bool with_nested) {
  std::vector<DataFile> files;
  const auto add = [&](std::span<ObjectInfo> objects) {
    for (const ObjectInfo& object : objects) {
      const std::string_view path = std::string_view(object.key).substr(folder.size());
      if (object.key.ends_with('/') || IsHidden(path)) continue;
      if (!path.contains('/') || PartitionRoot(ParentFolder(object.key)) == folder)
        files.push_back(ToDataFile(object, folder));
    }
  };
  ListInParallel(store, pool, {.prefix = folder, .recursive = with_nested}, {add, [&] { files.clear(); }});
  SortByName(files);
  files.shrink_to_fit();
  return files;
}

std::vector<DataFile> ListAllDataFiles(ObjectStore& store, ThreadPool& pool, const std::string& folder) {
  std::vector<DataFile> files;
  for (const ObjectInfo& object : ListObjects(store, pool, {.prefix = folder})) {
    if (!object.key.ends_with('/') && !IsHidden(object.key.substr(folder.size())))
      files.push_back(ToDataFile(object, folder));
  }
  return files;
}

std::string_view WholePartitionOf(std::string_view folder, const Uri& root) {
  const std::string_view partition = PartitionRoot(folder);
  return partition.size() >= root.prefix.size() ? partition : folder;
}

void CheckIsNotState(const Uri& uri) {
  if (FindStateFolder(uri.prefix) != std::string_view::npos)
    throw Error(ErrorKind::kFailed, uri.ToString() + " is lakepack's own state, not a table");
}

std::vector<std::pair<Uri, DataFile>> NewestOutputs(const Snapshot& snapshot) {
  constexpr size_t kMostFolders = 8;
  std::vector<std::pair<Uri, DataFile>> newest;
  for (const Partition& partition : snapshot.partitions) {
    auto outputs = partition.files | std::views::filter([](const DataFile& file) {
                     return file.kind == ObjectKind::kRegular && IsOutputName(file.name) &&
                            IsNamedLikeParquet(file.name);
                   });
    if (!outputs.empty())
      newest.emplace_back(snapshot.root.At(partition.folder),
                          std::ranges::max(outputs, {}, &DataFile::modified));
  }
  std::ranges::stable_sort(newest, std::greater(), [](const auto& each) { return each.second.modified; });
  newest.resize(std::min(newest.size(), kMostFolders));
  return newest;
}

}  // namespace lakepack
