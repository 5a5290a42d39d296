#include "lakepack/audit/sources/live_files.h"

#include <fmt/format.h>

#include "lakepack/audit/sources/catalog_census.h"
#include "lakepack/model/hive/markers.h"
#include "lakepack/table/delta/delta_table.h"
#include "lakepack/table/hudi/file_slices.h"
#include "lakepack/table/iceberg/external_table.h"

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
      taker.Add(partition.folder + file.name, file.size, file.modified, file.kind, file.elsewhere);
  }
  return std::move(std::move(taker).Finish().tables.front());
}

// Nothing for a format that lakepack does not read. `uri` is the table, or lies in it.
std::optional<TableCensus> CountLive(Run& run, const AuditOptions& options, const Uri& uri,
                                     ManagedTable format) {
  const Uri root = uri.At(format.folder);
  format.is_counted_exactly = true;
  if (format.kind == "delta") {
    DeltaTable table(run, root, uri.prefix.substr(root.prefix.size()));
    const Snapshot live = table.Load({.for_reading = true});
    format.can_be_compacted = table.obstacle().empty();
    format.advice =
        format.can_be_compacted
            ? "lakepack compact commits to its log"
            : fmt::format("it is a Delta Lake table, and {}; run OPTIMIZE on it", table.obstacle());
    TableCensus census = CensusOf(run, options, live, format);
    for (const Partition& partition : live.partitions) {
      for (const DataFile& file : partition.files) {
        if (file.is_misspelt)
          census.misspelt +=
              {.folders = 1,
               .files = 1,
               .example = std::string(ObjectUri::Parse(Locate(root.At(partition.folder), file)).value().key)};
      }
    }
    if (format.can_be_compacted) census.hazards = table.FindHazards();
    return census;
  }
  if (format.kind != "hudi") return std::nullopt;
  const hudi::LatestSlices latest = hudi::ListLatestSlices(run, root, uri.prefix);
  format.is_counted_exactly = latest.is_exact;
  format.advice =
      hudi::Advice(latest.settings, options.policy.sizes.small_limit(), options.policy.sizes.target_size);
  return CensusOf(run, options, latest.snapshot, format);
}

Census CensusOfEntry(Run& run, const AuditOptions& options, const glue::Description& table, Audit& audit) {
  // CountLiveFiles has no need of a listing.
  if (table.managed && (table.managed->kind == "delta" || table.managed->kind == "hudi"))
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
  if (const auto* name = std::get_if<CatalogName>(&address))
    return CensusOfCatalog(run, options, *name, audit);
  const auto& facts = std::get<std::shared_ptr<const ExternalTableFacts>>(address);
  Census census{.tables = {CensusOf(run, options, ExternalTable(run, facts).Load({}), facts->format)}};
  census.tables.front().name = facts->name;
  return census;
}

void CountLiveFiles(Run& run, const AuditOptions& options, Census& census, Audit& audit) {
  for (TableCensus& table : census.tables) {
    if (!table.managed || table.managed->is_counted_exactly) continue;
    try {
      std::optional<TableCensus> live = CountLive(run, options, table.uri, *table.managed);
      if (!live) continue;
      live->name = table.name.empty() && live->uri != table.uri ? table.uri.ToString() : table.name;
      live->refusal = table.refusal;
      table = std::move(*live);
    } catch (const Error& error) {
      run.stop().ThrowIfCancelled();
      if (error.transient()) throw;
      audit.warnings.push_back(
          fmt::format("Could not tell the live files of {}: {}", table.uri.ToString(), error.what()));
    }
  }
}

}  // namespace lakepack
