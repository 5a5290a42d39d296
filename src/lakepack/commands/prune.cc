#include "lakepack/commands/prune.h"

#include <fmt/ranges.h>

#include "lakepack/base/clock.h"
#include "lakepack/catalog/glue/description.h"
#include "lakepack/model/hive/layout.h"
#include "lakepack/table/folder/journal/record_lines.h"
#include "lakepack/table/folder/journal/state_directory.h"

namespace lakepack {
namespace {

using Fate = Pruned::Fate;

// Some add partitions far ahead of their data. This is the end of the latest period that its values name.
Time LatestDateOf(const glue::Description& table, const glue::Values& values) {
  PartitionValues named = ValuesOf(table.FolderOf(values).substr(table.root.prefix.size()));
  std::vector<std::string> dates = values;
  if (named["year"]) {
    dates = {fmt::format("{}-{:0>2}-{:0>2}", named["year"].value_or(""), named["month"].value_or("12"),
                         named["day"].value_or("28"))};
  }
  Time latest;
  for (const std::string& date : dates) {
    const std::optional<TimeInText> time = ReadTime(date);
    if (!time || time->fields < 2 || (time->fields == 2 && time->length < date.size())) continue;
    latest = std::max(latest, time->time + std::chrono::days(time->fields == 2 ? 31 : 1));
  }
  return latest;
}

// Replaces any earlier receipt of this run, and returns its URI. docs/formats.md describes it.
std::string WriteReceipt(Run& run, const glue::Description& table, const std::vector<std::string>& records) {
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
  return journal.state().UriOf(key);
}

// Runs `work`, and notes any Error that it throws as the partition's.
void Try(Pruned& partition, const std::function<void()>& work) {
  try {
    work();
  } catch (const Error& error) {
    partition.fate = Fate::kFailed;
    partition.cause = error.what();
  }
}

}  // namespace

ExitCode PruneResult::exit_code() const {
  return CountOf(Fate::kFailed) + CountOf(Fate::kEmpty) > 0 ? ExitCode::kPartlyDone : ExitCode::kDone;
}

Prune::Prune(Run& run, PruneOptions options)
    : run_(run), options_(std::move(options)), catalog_(run), table_(catalog_.GetTable(options_.table)) {
  if (!table_.declared.has_keys) {
    throw Error(
        ErrorKind::kFailed,
        fmt::format("cannot prune {}: {}", table_.name(),
                    table_.managed ? "it is of the kind " + table_.managed->kind
                                   : "it uses partition projection, which ignores the catalog's partitions"));
  }
  const PartitionFilter filter{.where = options_.where};
  CheckKeys(filter, table_.declared.keys, table_.name());
  std::vector<PartitionKey> keys;
  std::vector<glue::PartitionEntry> entries;
  const auto take = [&](glue::PartitionEntry entry) {
    entry.storage.parameters.clear();
    if (Selects(filter, keys.emplace_back(table_.KeyOf(entry.values)))) entries.push_back(std::move(entry));
  };
  if (!table_.entry.keys.empty()) catalog_.ListPartitions(options_.table, take);
  CheckLiterals(filter, keys);
  std::ranges::sort(entries, {}, &glue::PartitionEntry::values);
  entries.erase(std::ranges::unique(entries, {}, &glue::PartitionEntry::values).begin(), entries.end());
  seen_ = entries.size();
  plan_.partitions.resize(entries.size());
  run.requests().ParallelFor(entries.size(), [&](size_t i) {
    plan_.partitions[i] = Judge(entries[i].values, entries[i].storage, entries[i].created);
  });
  std::erase_if(plan_.partitions, [](const Pruned& partition) { return partition.fate == Fate::kChanged; });
}

// One that has data counts as changed.
Pruned Prune::Judge(const glue::Values& values, const glue::Storage& storage,
                    std::optional<Time> created) const {
  Pruned partition{values, storage.location, Fate::kChanged};
  if (!storage.origin.empty()) return partition;
  Try(partition, [&] {
    const std::optional<Uri> folder = glue::ParseLocation(storage.location);
    if (!folder) throw Error(ErrorKind::kFailed, "its location is not on S3");
    if (('/' + folder->prefix).contains("//"))
      throw Error(ErrorKind::kFailed, "its location has an empty part, which engines read in different ways");
    const std::optional<Time> touched = glue::EmptySince(run_.StoreOf(*folder), folder->prefix);
    if (!touched) return;
    const Time latest = std::max({*touched, created.value_or(Time::max()), LatestDateOf(table_, values)});
    const bool is_recent =
        options_.min_age > Duration::zero() && latest > run_.clock().Now() - options_.min_age;
    partition.fate = is_recent ? Fate::kRecent : Fate::kEmpty;
  });
  return partition;
}

PruneResult Prune::Execute() {
  run_.stop().Enter(Stop::Stage::kChanging);
  PruneResult result = plan_;
  std::vector<Pruned*> empty;
  for (Pruned& partition : result.partitions) {
    if (partition.fate == Fate::kEmpty) empty.push_back(&partition);
  }
  if (empty.empty()) return result;
  std::map<glue::Values, glue::PartitionEntry> entries;
  for (const Pruned* partition : empty) entries[partition->values];
  run_.requests().ParallelFor(empty.size(), [&](size_t i) {
    Try(*empty[i], [&] {
      const auto entry = catalog_.FindPartition(options_.table, empty[i]->values);
      if (entry && entry->storage.location == empty[i]->location) {
        entries.at(empty[i]->values) = *entry;
      } else {
        empty[i]->fate = Fate::kChanged;
      }
    });
  });
  const auto save = [&](auto is_kept) {
    std::vector<std::string> records;
    for (const Pruned* partition : empty) {
      if (is_kept(partition->fate) && !entries.at(partition->values).record.empty())
        records.push_back(entries.at(partition->values).record);
    }
    return WriteReceipt(run_, table_, records);
  };
  // The records are safe before any is dropped. Afterwards the receipt is cut down to those that may have
  // been.
  result.receipt = save([](Fate fate) { return fate == Fate::kEmpty; });
  for (const auto batch : empty | std::views::chunk(glue::Catalog::kMostDroppedAtOnce)) {
    if (!run_.stop().requested()) Drop(batch, entries);
  }
  try {
    if (result.CountOf(Fate::kDropped) < empty.size())
      save([](Fate fate) { return fate == Fate::kDropped || fate == Fate::kFailed; });
  } catch (const Error&) {  // NOLINT(bugprone-empty-catch): the first receipt has those and more.
  }
  return result;
}

// A writer adds files and then makes sure of its partition, and this drops and then looks. So one of the two
// sees what the other did.
void Prune::Drop(std::span<Pruned*> batch,
                 const std::map<glue::Values, glue::PartitionEntry>& entries) const {
  ThreadPool& requests = run_.requests();
  requests.ParallelFor(batch.size(), [&](size_t i) {
    if (batch[i]->fate != Fate::kEmpty) return;
    Try(*batch[i], [&] {
      const auto now = catalog_.FindPartition(options_.table, batch[i]->values);
      batch[i]->fate = Fate::kChanged;
      if (now && now->record == entries.at(now->values).record)
        *batch[i] = Judge(now->values, now->storage, now->created);
    });
  });
  std::vector<Pruned*> sent;
  std::vector<glue::Values> values;
  for (Pruned* partition : batch) {
    if (partition->fate == Fate::kEmpty) values.push_back(sent.emplace_back(partition)->values);
  }
  if (sent.empty()) return;
  std::vector<std::string> causes;
  try {
    causes = catalog_.DropPartitions(options_.table, values);
  } catch (const Error& error) {
    causes.assign(sent.size(), error.what());
  }
  requests.ParallelFor(sent.size(), [&](size_t i) {
    const glue::PartitionEntry& entry = entries.at(values[i]);
    Pruned& partition = *sent[i] = Judge(entry.values, entry.storage, entry.created);
    Try(partition, [&] {
      if (partition.fate != Fate::kEmpty) return catalog_.RestorePartition(options_.table, entry);
      if (!causes[i].empty()) throw Error(ErrorKind::kFailed, causes[i]);
      partition.fate = Fate::kDropped;
    });
  });
}

}  // namespace lakepack
