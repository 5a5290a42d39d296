#include "lakepack/table/open_table.h"

#include <fmt/format.h>

#include <filesystem>

#include "lakepack/model/hive/claims.h"
#include "lakepack/store/transfer.h"
#include "lakepack/table/delta/delta_table.h"
#include "lakepack/table/folder/reading/reading.h"
#include "lakepack/table/folder/reading/settled_listing.h"
#include "lakepack/table/folder/table_copy.h"
#include "lakepack/table/glue/glue_table.h"
#include "lakepack/table/iceberg/external_table.h"

namespace lakepack {
namespace {

// What is known of a table before its files are listed.
struct Target {
  Uri root;
  std::optional<glue::Description> entry;

  bool is_listed_by_catalog() const { return entry && entry->declared.has_keys; }

  // `list` is not called for a table that the catalog says is managed.
  Snapshot List(const std::function<Snapshot()>& list) const {
    if (entry && entry->managed) return {.root = root, .managed = {*entry->managed}};
    Snapshot snapshot = list();
    if (!entry) return snapshot;
    snapshot.declared = entry->declared;
    snapshot.exists = true;
    if (is_listed_by_catalog()) return snapshot;
    for (Partition& partition : snapshot.partitions)
      entry->AddEvidence(entry->entry.storage, partition.evidence);
    return snapshot;
  }

  std::string NameOf(const ManagedTable& table) const {
    return entry ? entry->name() : root.At(table.folder).ToString();
  }
  std::string SignOf(const ManagedTable& table) const {
    return table.marker.empty() ? "its entry in the catalog" : root.Spell(table.marker);
  }
};

Target Resolve(Run& run, const Address& address) {
  if (const Uri* folder = address.folder()) return {*folder};
  const glue::Description entry(glue::Catalog(run).GetTable(std::get<CatalogName>(address)));
  if (std::string fault = entry.managed ? "" : entry.FaultOf(entry.entry.storage); !fault.empty())
    throw Error(ErrorKind::kFailed, fmt::format("cannot use {}: {}", entry.name(), fault));
  return {entry.root, entry};
}

// Null unless the snapshot's root is a Delta table, or lies in one.
std::unique_ptr<Table> DeltaTableOf(Run& run, const Snapshot& snapshot) {
  if (snapshot.managed.size() != 1) return nullptr;
  const ManagedTable& owner = snapshot.managed.front();
  if (owner.kind != "delta" || !snapshot.root.prefix.starts_with(owner.folder)) return nullptr;
  return std::make_unique<DeltaTable>(run, snapshot.root.At(owner.folder),
                                      snapshot.root.prefix.substr(owner.folder.size()));
}

std::unique_ptr<Table> OpenInPlace(Run& run, const Target& target,
                                   const std::optional<PointerSettings>& pointer = {}) {
  if (target.is_listed_by_catalog()) return std::make_unique<GlueTable>(run, target.entry.value(), pointer);
  return std::make_unique<PlainTable>(run, target.root);
}

std::unique_ptr<Table> OpenCopy(Run& run, const Target& target, const Uri& output) {
  const auto list = [&run, target](const PartitionFilter& filter) {
    if (!target.is_listed_by_catalog()) return SurveySettled(run, target.root, filter);
    const glue::Description& entry = target.entry.value();
    const auto list_place = [&](const Uri& place, const PartitionFilter& narrowed) {
      return SurveySettled(run, place, narrowed).snapshot;
    };
    return Survey{
        ListSites(run, entry, {glue::Catalog(run), entry}, filter, list_place, glue::IfFaulty::kRefuse),
        {target.root.prefix}};
  };
  return std::make_unique<TableCopy>(run, target.root, list, output);
}

void CheckChangeable(const Target& target, const Snapshot& snapshot) {
  if (!snapshot.partitions.empty()) return;
  if (!snapshot.managed.empty() && snapshot.plain_tables == 0) {
    const ManagedTable& managed = snapshot.managed.front();
    throw Error(ErrorKind::kFailed,
                fmt::format("refusing to change {}, because of {}: {}", target.NameOf(managed),
                            target.SignOf(managed), managed.advice));
  }
  CheckExists(snapshot.root);
  if (!snapshot.exists)
    throw Error(ErrorKind::kFailed,
                fmt::format("there is nothing under {}; check the table's name", snapshot.root.ToString()));
}

// A log lists the files, so no listing has shown the markers in its folders.
void FindIgnored(Run& run, Snapshot& snapshot) {
  std::map<std::pair<std::string, std::string>, bool> is_ignored;  // By bucket and folder.
  const auto for_each_above = [&](const Partition& partition, const auto& visit) {
    const Uri location = snapshot.LocationOf(partition);
    for (std::string_view folder = location.prefix;; folder = ParentFolder(folder)) {
      visit(location.At(folder));
      if (folder.empty()) return;
    }
  };
  for (const Partition& partition : snapshot.partitions) {
    if (partition.files.size() > 1)
      for_each_above(partition, [&](const Uri& folder) { is_ignored[{folder.bucket, folder.prefix}]; });
  }
  const std::vector places(std::from_range, std::views::keys(is_ignored));
  run.requests().ParallelFor(places.size(), [&](size_t i) {
    const std::string key = places[i].second + std::string(kIgnoreMarker);
    try {
      is_ignored.at(places[i]) = std::ranges::contains(ListKeys(run.StoreOf({places[i].first}), key), key);
    } catch (const Error& error) {
      if (error.kind() != ErrorKind::kDenied) throw;
    }
  });
  for (Partition& partition : snapshot.partitions) {
    partition.evidence.is_named = true;
    for_each_above(partition, [&](const Uri& folder) {
      if (is_ignored[{folder.bucket, folder.prefix}])
        AddClaim(ClaimByFile(folder.prefix + std::string(kIgnoreMarker)).value(), folder, partition.evidence);
    });
  }
}

void CheckTakesRows(const Target& target, const Snapshot& snapshot) {
  if (!snapshot.managed.empty()) {
    throw Error(ErrorKind::kFailed,
                fmt::format("cannot write to {}, because of {}: another system keeps track of its files",
                            target.entry ? target.entry->name() : target.root.ToString(),
                            target.SignOf(snapshot.managed.front())));
  }
  if (!target.entry) return;
  if (!target.entry->is_parquet())
    throw Error(ErrorKind::kFailed,
                fmt::format("cannot write to {}: it is not stored as Parquet", target.entry->name()));
  if (target.entry->has_own_template())
    throw Error(ErrorKind::kFailed,
                fmt::format("cannot write to {}: it projects its partitions to other folders "
                            "than key=value ones",
                            target.entry->name()));
}

}  // namespace

LoadedTable LoadForChange(Run& run, const Address& address, const PartitionFilter& filter,
                          const Route& route) {
  LoadedTable loaded;
  if (const auto* facts = std::get_if<std::shared_ptr<const ExternalTableFacts>>(&address)) {
    Require(!route.output, "--output would copy files that mean nothing without their table");
    loaded.table = std::make_unique<ExternalTable>(run, *facts);
    loaded.snapshot = loaded.table->Load(filter);
    FindIgnored(run, loaded.snapshot);
    return loaded;
  }
  const Target target = Resolve(run, address);
  Require(!route.pointer || target.entry,
          "--swap catalog needs the table by its name, as glue://database/table");
  if (route.pointer && target.entry && target.entry->is_projected && !target.entry->managed) {
    throw Error(ErrorKind::kFailed,
                fmt::format("{} uses partition projection, so its readers would not follow the "
                            "catalog to an image; leave out --swap catalog",
                            address.ToString()));
  }
  loaded.snapshot = target.List([&] {
    loaded.table =
        route.output ? OpenCopy(run, target, *route.output) : OpenInPlace(run, target, route.pointer);
    return loaded.table->Load(filter);
  });
  if (std::unique_ptr<Table> delta = route.output ? nullptr : DeltaTableOf(run, loaded.snapshot)) {
    loaded.snapshot = delta->Load(filter);
    loaded.table = std::move(delta);
    FindIgnored(run, loaded.snapshot);
  }
  CheckChangeable(target, loaded.snapshot);
  return loaded;
}

LoadedTable LoadForWriting(Run& run, const Address& address, bool assume_plain) {
  const Target target = Resolve(run, address);
  if (std::error_code error; target.root.local() && std::filesystem::exists(target.root.ToString(), error))
    CheckExists(target.root);
  LoadedTable loaded{OpenInPlace(run, target)};
  loaded.snapshot =
      target.List([&] { return loaded.table->Load({.for_writing = true, .assume_plain = assume_plain}); });
  CheckTakesRows(target, loaded.snapshot);
  return loaded;
}

Snapshot LoadForReading(Run& run, const Address& address, const std::vector<Comparison>& where) {
  const Target target = Resolve(run, address);
  CheckExists(target.root);
  const PartitionFilter filter{.where = where, .for_reading = true};
  Snapshot snapshot = target.List([&] {
    const auto list = std::bind_front(ListForReading, std::ref(run));
    if (!target.is_listed_by_catalog()) return list(target.root, filter);
    const glue::Description& entry = target.entry.value();
    return ListSites(run, entry, {glue::Catalog(run), entry}, filter, list, glue::IfFaulty::kRefuse);
  });
  if (const std::unique_ptr<Table> delta = DeltaTableOf(run, snapshot)) return delta->Load(filter);
  if (snapshot.managed.empty()) return snapshot;
  const ManagedTable& table = snapshot.managed.front();
  throw Error(
      ErrorKind::kFailed,
      fmt::format("cannot scan {}: {} shows a table of the kind {}, whose files read as they lie would give "
                  "wrong rows; {}",
                  target.NameOf(table), target.SignOf(table), table.kind,
                  table.kind == "delta" ? "scan that table alone" : "read it with an engine that knows it"));
}

std::unique_ptr<Table> OpenForRecovery(Run& run, const Address& address) {
  return OpenInPlace(run, Resolve(run, address));
}

std::vector<Uri> PlacesOf(Run& run, const Address& address) {
  const Target target = Resolve(run, address);
  if (!target.is_listed_by_catalog()) return {target.root};
  return GlueTable(run, target.entry.value(), std::nullopt).Places();
}

Snapshot LoadOrRefuse(Table& table, const PartitionFilter& filter) {
  Snapshot snapshot = table.Load(filter);
  CheckChangeable({snapshot.root}, snapshot);
  return snapshot;
}

Snapshot LoadForWriting(Table& table) {
  Snapshot snapshot = table.Load({.for_writing = true});
  CheckTakesRows({snapshot.root}, snapshot);
  return snapshot;
}

void CheckExists(const Uri& uri) {
  if (std::error_code error; uri.local() && !std::filesystem::is_directory(uri.ToString(), error)) {
    throw Error(ErrorKind::kFailed,
                fmt::format("{} is not a folder; give the folder of a table or partition", uri.ToString()));
  }
}

}  // namespace lakepack
