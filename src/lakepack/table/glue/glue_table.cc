#include "lakepack/table/glue/glue_table.h"

#include <fmt/format.h>

#include "lakepack/base/units.h"
#include "lakepack/model/hive/layout.h"
#include "lakepack/table/glue/transactions.h"

namespace lakepack {
namespace {

using glue::PointerRecord;

Partition& PartitionAt(const std::string& folder, const Uri& home, Snapshot& snapshot) {
  auto found = std::ranges::lower_bound(snapshot.partitions, folder, {}, &Partition::folder);
  if (found == snapshot.partitions.end() || found->folder != folder)
    found = snapshot.partitions.insert(found, {.folder = folder});
  if (snapshot.UriOf(*found) != home.ToString()) *found = {.folder = folder, .location = home};
  return *found;
}

}  // namespace

GlueTable::GlueTable(Run& run, glue::Description description, std::optional<PointerSettings> pointer)
    : run_(run),
      catalog_(run),
      table_(std::move(description)),
      sites_(catalog_, table_),
      pointer_(pointer),
      store_(run.StoreOfTable(table_.root)) {
  Require(!pointer_ || !run.settings().state || !run.settings().state->local(),
          "--swap catalog sends readers to an image under --state, which must be on S3");
}

Snapshot GlueTable::Load(const PartitionFilter& filter) {
  registers_ = filter.for_writing;
  assume_plain_ = filter.assume_plain;
  const auto list = [&](const Uri& place, PartitionFilter narrowed) {
    narrowed.for_writing = true;  // Its state must be outside it even while it is empty.
    return AddPlace(place).Load(narrowed);
  };
  Snapshot snapshot = ListSites(run_, table_, sites_, filter, list, glue::IfFaulty::kHoldBack);
  if (!snapshot.managed.empty()) return snapshot;
  if (registers_) {
    for (const Partition& partition : snapshot.partitions) {
      if (!partition.busy.empty() && partition.files.empty()) faults_[partition.folder] = partition.busy;
    }
    return snapshot;
  }
  if (filter.whole_partitions && !table_.entry.keys.empty())
    HoldBackNested(snapshot, "its nested folders cannot be taken as its own at this location");
  if (pointer_) {
    HoldBackUnready(snapshot);
    FindOpenSwaps();
  }
  ShowOpenSwaps(filter, snapshot);
  for (const Partition& partition : snapshot.partitions)
    homes_[partition.folder] = partition.location.value_or(table_.root.At(partition.folder));
  return snapshot;
}

Consequences GlueTable::Review() {
  std::vector<std::string> warnings = InPlaceWarnings();
  if (!pointer_) return {warnings};
  warnings.front() = fmt::format(
      "A query that goes by path, or that takes more than {} with its engine's cache of the catalog, may "
      "count rows twice or meet a missing file.",
      FormatDuration(pointer_->grace));
  warnings.push_back(
      fmt::format("Readers must be allowed to read the images, under {}. A table or a crawler that covers "
                  "that folder would count their rows twice; --state moves it.",
                  images().ToString()));
  warnings.emplace_back("Rows that are written by path meanwhile appear only when readers are sent back.");
  return {warnings};
}

Uri GlueTable::images() const {
  return glue::ImagesOf(run_.settings().state.value_or(table_.root.At(kStateFolder)));
}

void GlueTable::CheckWritable() {
  if (pointer_ && table_.root.Contains(images())) {
    throw Error(ErrorKind::kFailed, fmt::format("the images, in {}, would lie inside the table; name a "
                                                "--state outside it that has no underscore in its path",
                                                images().ToString()));
  }
  std::set<std::string> buckets;
  for (const auto& [uri, place] : places_) {
    if (buckets.insert(Uri::Parse(uri).Spell("")).second) place->CheckWritable();
  }
}

void GlueTable::RemoveExpired() {
  for (const auto& [uri, place] : places_) place->RemoveExpired();
}

std::unique_ptr<LeasedTransaction> GlueTable::BeginLeased(const std::string& folder) {
  const Uri home = registers_ ? HomeForWriting(folder) : homes_.at(folder);
  PlainTable* place = FindPlace(home);
  if (place == nullptr) {
    auto added = std::make_unique<PlainTable>(run_, home);
    if (const Snapshot found = added->Load({.for_writing = true, .assume_plain = assume_plain_});
        !found.managed.empty())
      throw Error(ErrorKind::kFailed,
                  fmt::format("cannot write to {}: {}", home.ToString(), found.managed.front().advice));
    const std::scoped_lock lock(mutex_);
    place = places_.try_emplace(home.Spell(home.prefix), std::move(added)).first->second.get();
  }
  std::unique_ptr<LeasedTransaction> plain = place->BeginLeased(home.prefix);
  if (!pointer_) {
    // A prune may have found it empty meanwhile.
    const auto register_again = [this, folder, home] {
      if (registers_ && Register(folder, home) != home) {
        throw Error(ErrorKind::kConflict,
                    fmt::format("rows were written to {}, and {} now has that partition elsewhere",
                                home.ToString(), table_.name()));
      }
    };
    return std::make_unique<glue::SiteTransaction>(std::move(plain), table_.root.At(folder), home,
                                                   register_again);
  }
  const glue::Values values = table_.ValuesOf(folder).value_or({});
  // Only a plain swap that was interrupted brings a run to a nested folder.
  if (table_.FolderOf(values) != folder)
    return std::make_unique<glue::SiteTransaction>(std::move(plain), table_.root.At(folder), home);
  auto swap = std::make_unique<glue::PointerSwap>(run_, table_.entry.name, values, home,
                                                  place->state().JournalOf(home.prefix));
  return std::make_unique<glue::PointerTransaction>(std::move(plain), table_.root.At(folder), home,
                                                    std::move(swap), pointer_->grace,
                                                    [this](const Settlement& each) {
                                                      const std::scoped_lock lock(mutex_);
                                                      outcomes_.emplace(each.id, each);
                                                    });
}

std::vector<Uri> GlueTable::FindInterrupted() {
  std::map<std::string, Uri> found;
  for (const Uri& place : Places()) {
    for (const Uri& folder : AddPlace(place).FindInterrupted()) found[folder.ToString()] = folder;
  }
  FindOpenSwaps();
  for (const glue::Site& site : sites_.all()) {
    if (site.is_at_image && site.home)
      open_swaps_.try_emplace(site.folder, *site.home, PointerRecord{.values = site.values});
  }
  for (const auto& [folder, swap] : open_swaps_) found[swap.origin.ToString()] = swap.origin;
  return {std::from_range, std::views::values(found)};
}

Recovery GlueTable::Recover(const Uri& folder, IfHeld if_held, bool abandon) {
  PlainTable& place = *FindPlace(folder);
  Recovery recovery = place.Recover(folder, if_held, abandon);
  const auto open =
      std::ranges::find(open_swaps_, folder, [](const auto& entry) { return entry.second.origin; });
  if (open == open_swaps_.end()) return recovery;
  const std::unique_ptr<Transaction> lease = place.Begin(folder.prefix);
  glue::PointerSwap swap(run_, table_.entry.name, open->second.record.values, folder,
                         place.state().JournalOf(folder.prefix));
  try {
    swap.Advance();
    if (abandon && swap.is_at_image()) swap.Abandon();
  } catch (const Error& error) {
    if (!abandon || error.kind() != ErrorKind::kConflict) throw;
    swap.Abandon();
  }
  recovery.note = swap.Note();
  return recovery;
}

std::vector<Uri> GlueTable::Places() const {
  std::map<std::string, Uri> homes = {{table_.root.Spell(table_.root.prefix), table_.root}};
  for (const glue::Site& site : sites_.all()) {
    if (site.home) homes[site.home->Spell(site.home->prefix)] = *site.home;
  }
  std::vector<Uri> outermost;
  for (const auto& [spelled, home] : homes) {
    const auto shows = [&](const Uri& place) {
      return place.Contains(home) && !IsHidden(home.prefix.substr(place.prefix.size()));
    };
    if (std::ranges::none_of(outermost | std::views::reverse, shows)) outermost.push_back(home);
  }
  return outermost;
}

PlainTable& GlueTable::AddPlace(const Uri& uri) {
  const std::scoped_lock lock(mutex_);
  return *(places_[uri.Spell(uri.prefix)] = std::make_unique<PlainTable>(run_, uri));
}

// The innermost that holds it, or null.
PlainTable* GlueTable::FindPlace(const Uri& folder) {
  const std::scoped_lock lock(mutex_);
  for (std::string_view prefix = folder.prefix;; prefix = ParentFolder(prefix)) {
    if (const auto found = places_.find(folder.Spell(prefix)); found != places_.end())
      return found->second.get();
    if (prefix.empty()) return nullptr;
  }
}

void GlueTable::FindOpenSwaps() {
  std::vector<std::pair<Uri, Journal>> journals;
  for (const auto& [uri, place] : places_) {
    for (const auto& [folder, names] : place->state().List(Area::kPointers))
      journals.emplace_back(Uri::Parse(uri).At(folder), place->state().JournalOf(folder));
  }
  run_.requests().ParallelFor(journals.size(), [&](size_t i) {
    auto stored = glue::ReadPointerRecord(journals[i].second);
    if (!stored || stored->first.table != table_.name() ||
        stored->first.values.size() != table_.entry.keys.size())
      return;
    const std::scoped_lock lock(mutex_);
    open_swaps_[table_.FolderOf(stored->first.values)] = {journals[i].first, stored->first};
  });
}

// One whose next step is due, or that is not as its record says, is work for this run. Any other must wait.
void GlueTable::ShowOpenSwaps(const PartitionFilter& filter, Snapshot& snapshot) {
  for (const glue::Site& site : sites_.all()) {
    if (!site.is_at_image || !site.home || !site.fault.empty() || !Selects(filter, site.key) ||
        open_swaps_.contains(site.folder))
      continue;
    Partition& partition = PartitionAt(site.folder, *site.home, snapshot);
    partition.busy = "a pointer swap is under way, which only 'compact --swap catalog' goes on with";
    partition.unsettled |= pointer_.has_value();
  }
  for (const auto& [folder, swap] : open_swaps_) {
    if (!Selects(filter, table_.KeyOf(swap.record.values))) continue;
    Partition& partition = PartitionAt(folder, swap.origin, snapshot);
    const bool is_due = !swap.record.since || run_.clock().Now() >= DueAt(swap.record);
    const glue::Site* site = sites_.Find(folder);
    const bool agrees = site != nullptr && site->home == swap.origin &&
                        site->is_at_image == (swap.record.phase == PointerRecord::Phase::kAtImage);
    partition.unsettled |= is_due || !agrees;
    const bool merges = swap.record.phase == PointerRecord::Phase::kBuilding ||
                        (swap.record.phase == PointerRecord::Phase::kAtImage && swap.record.since && is_due);
    if (!merges) partition.busy = NoteOf(swap.record);
  }
}

void GlueTable::HoldBackNested(Snapshot& snapshot, const std::string& why) const {
  std::set<std::string> with_nested;
  for (const Partition& partition : snapshot.partitions) {
    const std::string site = table_.FolderOf(table_.ValuesOf(partition.folder).value_or({}));
    if (site != partition.folder) with_nested.insert({site, partition.folder});
  }
  for (Partition& partition : snapshot.partitions) {
    if (with_nested.contains(partition.folder)) partition.busy = why;
  }
}

// An image has only one folder, and hides what is written to the origin meanwhile.
void GlueTable::HoldBackUnready(Snapshot& snapshot) const {
  HoldBackNested(snapshot, "it has nested folders; lift their files with --flatten first");
  const Time latest = run_.clock().Now() - pointer_.value().quiet;
  for (Partition& partition : snapshot.partitions) {
    const glue::Site* site = sites_.Find(partition.folder);
    const auto holds = [&](auto test) {
      return site != nullptr && !site->is_at_image && std::ranges::any_of(partition.files, test);
    };
    if (!partition.busy.empty()) continue;
    if (holds([](const DataFile& file) { return file.kind == ObjectKind::kArchived; })) {
      partition.busy = "it has archived files, which cannot be copied to an image";
    } else if (pointer_->quiet > Duration::zero() &&
               holds([&](const DataFile& file) { return file.modified > latest; })) {
      partition.busy =
          "it has files younger than --min-age, and --swap catalog is for partitions that are no longer "
          "written";
    }
  }
}

// It is registered before it has files, so that no crash leaves rows that no query sees.
Uri GlueTable::HomeForWriting(const std::string& folder) const {
  const glue::Site* site = sites_.Find(folder);
  const Uri usual = table_.root.At(folder);
  std::string obstacle = faults_.contains(folder) ? faults_.at(folder) : "";
  if (site != nullptr ? !site->overlap.empty() : !sites_.Holding(usual).empty())
    obstacle = "its location overlaps that of another partition";
  if (obstacle.empty()) return Register(folder, usual);
  throw Error(ErrorKind::kFailed,
              fmt::format("cannot write to {} of {}: {}", folder.substr(table_.root.prefix.size()),
                          table_.name(), obstacle));
}

// Adds it at `location` if it is absent, and returns where it is.
Uri GlueTable::Register(const std::string& folder, const Uri& location) const {
  const std::optional<glue::Values> values = table_.ValuesOf(folder);
  if (!values)
    throw Error(ErrorKind::kFailed, table_.root.Spell(folder) + " is no partition of " + table_.name());
  if (values->empty()) return table_.root;
  std::optional<glue::PartitionEntry> entry = catalog_.FindPartition(table_.entry.name, *values);
  if (!entry && catalog_.AddPartitions(table_.entry.name,
                                       std::array{std::pair(*values, location.Spell(location.prefix))}) > 0)
    return location;
  if (!entry) entry = catalog_.FindPartition(table_.entry.name, *values);
  const std::optional<Uri> home = entry ? glue::ParseLocation(entry->storage.home()) : std::nullopt;
  if (home && (entry->storage.serde.empty() || entry->storage.serde == table_.entry.storage.serde))
    return *home;
  throw Error(ErrorKind::kFailed,
              fmt::format("cannot write to {} of {}: it is not on S3, or not stored as the table is",
                          folder.substr(table_.root.prefix.size()), table_.name()));
}

}  // namespace lakepack
