#include "lakepack/table/folder/journal/prune_receipt.h"

#include <fmt/format.h>

#include "lakepack/table/folder/journal/record_lines.h"
#include "lakepack/table/folder/journal/state_directory.h"

namespace lakepack::glue {

std::string WritePruneReceipt(Run& run, const Description& table, const std::vector<std::string>& records) {
  const StateDirectory state(run, run.settings().state, table.root, {table.root.prefix});
  state.CheckPlacement();
  const Journal journal = state.JournalOf(table.root.prefix);
  record::Json header = record::Header("lakepack-prune");
  header.update({{"run_id", run.id()}, {"table", table.name()}, {"partitions", records.size()}});
  BlobWriter out;
  out.Append(record::Line(header));
  for (const std::string& each : records) out.Append(each + '\n');
  const std::string key = fmt::format("{}_{}.jsonl", journal.Folder(Area::kPruned), run.id());
  journal.store().Put(key, std::move(out).Finish(), {});
  return journal.state().Spell(key);
}

}  // namespace lakepack::glue
