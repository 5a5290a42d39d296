#include "lakepack/commands/write/write_options.h"

#include <fmt/format.h>
#include <fmt/ranges.h>

#include "lakepack/base/names.h"
#include "lakepack/base/text.h"
#include "lakepack/model/hive/layout.h"
#include "lakepack/table/folder/journal/state_directory.h"
#include "lakepack/table/folder/journal/step_log.h"

namespace lakepack {
namespace {

// Nothing for a table that has no files to show them, and no catalog.
std::optional<std::vector<std::string>> KeysOf(const Snapshot& snapshot) {
  std::vector<std::string> keys;
  for (const Field& key : snapshot.declared.keys) keys.push_back(key.name);
  if (snapshot.declared.has_keys || !keys.empty()) return keys;
  const auto last = std::ranges::find_last_if(snapshot.partitions,
                                              [](const Partition& each) { return !each.files.empty(); });
  if (last.empty()) return std::nullopt;
  for (const std::string_view name :
       Split(std::string_view(last.front().folder).substr(snapshot.root.prefix.size()), '/')) {
    if (const auto pair = ReadKeyValue(name)) keys.push_back(pair->first);
  }
  return keys;
}

bool HaveSameNames(const std::vector<std::string>& keys, const PartitionSpec& spec) {
  return std::ranges::equal(
      keys, spec, [](const auto& key, const auto& term) { return Lowercase(key) == Lowercase(term.name); });
}

// A table remembers how its keys are worked out: in the catalog, or in the record of the repartitioning that
// made it.
WriteOptions WithTableKeys(WriteOptions options, Run& run, const Snapshot& snapshot) {
  const std::vector<std::string> keys = KeysOf(snapshot).value_or({});
  if (keys.empty() || options.only_recovers) return options;
  std::string remembered = snapshot.declared.partition_by;
  if (remembered.empty()) {
    const StateDirectory state(run, run.settings().state, snapshot.root, {});
    if (const StepLog log(state, snapshot.root); !log.steps().empty())
      remembered = log.steps().back().partition_by;
  }
  const PartitionSpec own = remembered.empty() ? PartitionSpec() : ParsePartitionSpec(remembered);
  if (!options.partition_by.empty()) {
    for (const auto& [given, known] : std::views::zip(options.partition_by, own)) {
      // A record may bring the key itself.
      Require(given.transform == Transform::kIdentity || known.transform == Transform::kIdentity ||
                  given.transform == known.transform,
              fmt::format("{} is partitioned by {}; give that, or leave --partition-by out",
                          snapshot.root.ToString(), remembered));
    }
    return options;
  }
  options.has_table_keys = true;
  options.partition_by = own;
  if (HaveSameNames(keys, options.partition_by)) return options;
  options.partition_by.clear();
  for (const Field& key : snapshot.declared.keys) options.partition_by.push_back({key.name, key.name});
  return options;
}

WriteOptions WithSameKeys(WriteOptions options, const Snapshot& snapshot) {
  const PartitionSpec& spec = options.partition_by;
  const std::optional<std::vector<std::string>> known = KeysOf(snapshot);
  if (!known || options.only_recovers) return options;
  const std::vector<std::string>& keys = *known;
  Require(HaveSameNames(keys, spec),
          keys.empty() ? fmt::format("{} has no partition keys, so --partition-by would mix two layouts",
                                     snapshot.root.ToString())
                       : fmt::format("{} is partitioned by {}; give --partition-by with those names",
                                     snapshot.root.ToString(), fmt::join(keys, ",")));
  // A catalog has lost the case that the folders have.
  if (!snapshot.declared.has_keys) {
    for (auto [term, key] : std::views::zip(options.partition_by, keys)) term.name = key;
  }
  return options;
}

}  // namespace

InputFormat ParseInputFormat(const std::string& text) {
  static constexpr auto kNames = NameEnum<InputFormat>("json", "csv", "arrow");
  return OneOf(kNames)(text == "jsonl" ? "json" : text);  // As scan calls it.
}

WriteOptions Checked(WriteOptions options) {
  WriteSettings& settings = options.settings;
  settings.files.Check();
  Arrangement& arrangement = settings.arrangement;
  arrangement.Check();
  // A column that names the folder is the same in all of it, and is not in its files.
  const auto names_folder = [&](const SortTerm& term) {
    return std::ranges::any_of(options.partition_by,
                               [&](const auto& key) { return Lowercase(key.name) == Lowercase(term.name); });
  };
  const auto is_in_key = [&](const PartitionTerm& term) {
    return std::ranges::any_of(arrangement.key, [&](const auto& key) {
      return IsOneOf(Lowercase(key.name), {Lowercase(term.name), Lowercase(term.source)});
    });
  };
  options.keys_stay_in_partition |=
      !options.partition_by.empty() && std::ranges::all_of(options.partition_by, is_in_key);
  std::erase_if(arrangement.sort_by, names_folder);
  std::erase_if(arrangement.key, names_folder);
  Require(arrangement.key.empty() == arrangement.latest_by.empty(),
          "--key needs a column that is not a partition key");
  settings.top_up |= arrangement.deduplicates();
  Require(!options.keep_originals || arrangement.deduplicates(),
          "--keep-originals goes with --key, since no other write drops rows");
  return options;
}

WriteOptions FitToTable(WriteOptions options, Run& run, const Snapshot& snapshot) {
  return Checked(WithSameKeys(WithTableKeys(std::move(options), run, snapshot), snapshot));
}

}  // namespace lakepack
