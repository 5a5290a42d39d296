#pragma once

// The one place that tells the kinds of table apart. Each function throws kFailed for a table that cannot be
// used so, and names the way in if there is another.

#include "lakepack/catalog/address.h"
#include "lakepack/table/table.h"

namespace lakepack {

struct LoadedTable {
  std::unique_ptr<Table> table;
  Snapshot snapshot;
};

/// Where changes go, if not straight into the table.
struct Route {
  std::optional<Uri> output;
  std::optional<PointerSettings> pointer;
};

/// The tables at an address, whose files are to be rewritten.
LoadedTable LoadForChange(Run& run, const Address& address, const PartitionFilter& filter,
                          const Route& route = {});

/// The one table that rows are to be added to, which may be absent unless it is a catalog's.
LoadedTable LoadForWriting(Run& run, const Address& address, bool assume_plain);

/// Each row exactly once, but for a swap that has just ended: both its sides may be there, and then its
/// removed files are already gone. No partition is empty. Conditions on anything but a partition key are
/// ignored.
Snapshot LoadForReading(Run& run, const Address& address, const std::vector<Comparison>& where);

/// For Table::FindInterrupted.
std::unique_ptr<Table> OpenForRecovery(Run& run, const Address& address);

/// The outermost folders that hold its files.
std::vector<Uri> PlacesOf(Run& run, const Address& address);

// The same checks, for a table that is open already.
Snapshot LoadOrRefuse(Table& table, const PartitionFilter& filter);
Snapshot LoadForWriting(Table& table);

/// Throws kFailed for a local path that is not a folder. A prefix in a bucket can only be empty.
void CheckExists(const Uri& uri);

}  // namespace lakepack
