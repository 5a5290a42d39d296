#include "lakepack/audit/sources/live_files.h"

#include <fmt/format.h>

#include "lakepack/audit/sources/catalog_census.h"
#include "lakepack/model/hive/markers.h"
#include "lakepack/table/open_table.h"
#include "lakepack/table/versioned_table.h"

namespace lakepack {
namespace {

CensusTaker TakerOfOneTable(Run& run, const AuditOptions& options, const Uri& root) {
  CensusTaker taker(root, options.sample, run.memory().census(), options.exclude);
  taker.TakeAsOneTable();
  return taker;
}

TableCensus CensusOf(Run& run, const AuditOptions& options, const Snapshot& live,
                     const ManagedTable& format) {
  CensusTaker taker = TakerOfOneTable(run, options, live.root);
  taker.NoteOwner(format);
  for (const Partition& partition : live.partitions) {
    for (const DataFile& file : partition.files)
      taker.Add(partition.folder + file.name, file.size, file.modified, file.kind, file.location);
  }
  return std::move(std::move(taker).Finish().tables.front());
}

// `uri` is the table, or lies in it.
TableCensus CountLive(Run& run, const AuditOptions& options, const Uri& uri, const ManagedTable& format) {
  const SizePolicy& sizes = options.policy.sizes;
  const LiveFiles live = ListLiveFiles(run, uri, format, sizes.small_limit(), sizes.target_size);
  TableCensus census = CensusOf(run, options, live.snapshot, live.format);
  census.hazards = live.hazards;
  for (const Partition& partition : live.snapshot.partitions) {
    for (const DataFile& file : partition.files) {
      if (file.is_misspelt)
        census.misspelt +=
            {.folders = 1,
             .files = 1,
             .example = ObjectUri::Parse(Locate(live.snapshot.root.At(partition.folder), file)).value().key};
    }
  }
  return census;
}

Census CensusOfEntry(Run& run, const AuditOptions& options, const glue::Description& table, Audit& audit) {
  // CountLiveFiles has no need of a listing.
  if (table.managed && CanListLiveFiles(*table.managed))
    return {.tables = {{.uri = table.root, .managed = table.managed}}};
  const auto new_taker = [&] {
    CensusTaker taker = TakerOfOneTable(run, options, table.root);
    if (table.managed) taker.NoteOwner(*table.managed);
    return taker;
  };
  return glue::TakeCensus(
      run, table, new_taker, [&](uint64_t size) { run.observer().OnProgress({1, size}); }, audit.warnings);
}

Census CensusOfCatalog(Run& run, const AuditOptions& options, const CatalogName& name, Audit& audit) {
  const glue::Catalog catalog(run);
  Census all;
  for (const glue::TableEntry& entry :
       name.table.empty() ? catalog.ListTables(name.database) : std::vector{catalog.GetTable(name)}) {
    if (name.table.empty() && entry.type.contains("VIEW")) continue;
    try {
      Census census = CensusOfEntry(run, options, glue::Description(entry), audit);
      all.tables.emplace_back(std::move(census.tables.front())).name = entry.name.ToString();
      all.hidden_files += census.hidden_files;
      all.other_files += census.other_files;
    } catch (const Error& error) {
      run.stop().ThrowIfCancelled();
      if (!name.table.empty() || error.transient()) throw;
      audit.warnings.push_back(fmt::format("Left out {}: {}", entry.name.ToString(), error.what()));
    }
  }
  return all;
}

}  // namespace

Census TakeCensusByName(Run& run, const AuditOptions& options, Audit& audit) {
  const Address& address = options.root.value();
  audit.as_of = run.clock().Now();
  if (const auto* entry = std::get_if<CatalogName>(&address))
    return CensusOfCatalog(run, options, *entry, audit);
  const auto& [name, facts] = std::get<ExternalName>(address);
  Census census{.tables = {CensusOf(run, options, OpenTable(run, address, {}).snapshot, facts->format)}};
  census.tables.front().name = name;
  return census;
}

void CountLiveFiles(Run& run, const AuditOptions& options, Census& census, Audit& audit) {
  for (TableCensus& table : census.tables) {
    if (!table.managed || table.managed->is_counted_exactly || !CanListLiveFiles(*table.managed)) continue;
    try {
      TableCensus live = CountLive(run, options, table.uri, *table.managed);

      live.name = table.name.empty() && live.uri != table.uri ? table.uri.ToString() : table.name;
      live.refusal = table.refusal;
      table = std::move(live);
    } catch (const Error& error) {
      run.stop().ThrowIfCancelled();
      if (error.transient()) throw;
      audit.warnings.push_back(
          fmt::format("Could not tell the live files of {}: {}", table.uri.ToString(), error.what()));
    }
  }
}

}  // namespace lakepack
