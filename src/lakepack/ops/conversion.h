#pragma once

#include "lakepack/format/text/inference.h"
#include "lakepack/ops/text_options.h"

namespace lakepack {

/// The one schema that a run gives to all the text of a table.
struct ConversionSchema {
  txt::Schema columns;  ///< Empty if there is no text.
  std::vector<std::string> notes;
  std::string ddl;  ///< The statement that creates the table at its destination.
};

/// The columns of what lakepack last wrote to the table, or none. Throws kFailed.
txt::Schema EarlierSchema(Session& session, const Snapshot& snapshot);

/// Leaves out, with a warning, the files at the root of a partitioned table, where people keep schemas and
/// notes.
void DropSideFiles(Snapshot& snapshot);

/// Takes the schema that was given, or else reads every text file of the snapshot from `store`. A file that
/// cannot be read is left out, to be found again when it is converted. Throws kFailed.
ConversionSchema PlanConversion(Session& session, ObjectStore& store, const Snapshot& snapshot,
                                const TextReading& text, const Uri& destination);

}  // namespace lakepack
