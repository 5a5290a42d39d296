#pragma once

#include "lakepack/table/delta/actions.h"
#include "lakepack/table/snapshot.h"

namespace lakepack::delta {

/// The table's columns and keys, with the names and ids of any column mapping. Throws kBadInput, also for a
/// type that lakepack does not know.
Declaration DeclarationOf(const Metadata& metadata, const Protocol& protocol);

}  // namespace lakepack::delta
