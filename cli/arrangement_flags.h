#pragma once

#include "cli/flags.h"
#include "lakepack/model/arrangement.h"

namespace lakepack::cli {

inline void DeclareSortFlag(Flags& flags, Order& order) {
  flags.Option("--sort-by", "COL[:desc],...", "Put the rows in this order, so that statistics prune",
               Into(order, ParseOrder));
}

inline void DeclareArrangementFlags(Flags& flags, Arrangement& arrangement, bool& keys_stay_in_partition) {
  DeclareSortFlag(flags, arrangement.sort_by);
  flags.Group("Change data (these drop rows)");
  flags.Option("--key", "COL,...", "Keep only the latest row of each key, within a partition",
               Into(arrangement.key, ParseColumnList));
  flags.Option("--latest-by", "COL,...", "The greatest of these is the latest",
               Into(arrangement.latest_by, ParseColumnList));
  flags.Option("--delete-when", "CONDITION", "Drop a key whose latest row passes this, as in \"op = 'D'\"",
               Into(arrangement.delete_when, ParsePredicate));
  flags.Switch("--keys-stay-in-partition",
               "Promise that all the rows and deletes of a key lie in one partition", keys_stay_in_partition);
}

}  // namespace lakepack::cli
