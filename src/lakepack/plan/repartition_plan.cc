#include "lakepack/plan/repartition_plan.h"

#include "lakepack/base/text.h"
#include "lakepack/base/units.h"
#include "lakepack/model/hive/layout.h"

namespace lakepack {
namespace {

uint64_t BytesOf(const Partition& partition) {
  uint64_t bytes = 0;
  for (const DataFile& file : partition.files) bytes += file.size;
  return bytes;
}

// A coarse stand-in for the new folder: equal wherever that is.
std::string PathPartOf(std::string_view folder, const PartitionSpec& spec) {
  constexpr std::array<size_t, 5> kDigits = {SIZE_MAX, 4, 6, 8, 10};
  PartitionValues values = ValuesOf(folder);
  std::string part;
  for (const PartitionTerm& term : spec) {
    if (!term.from_path) continue;
    std::string value = values[Lowercase(term.source)].value_or("");
    if (term.transform != Transform::kIdentity) std::erase_if(value, std::not_fn(IsDigit));
    part += value.substr(0, kDigits.at(std::to_underlying(term.transform))) + '/';
  }
  return part;
}

}  // namespace

PathKeys::PathKeys(const std::vector<std::string>& folders,
                   const std::function<bool(const std::string&)>& has_column) {
  const auto key_of = [&](const std::string& name) -> Key& {
    const Key* const found = Find(name);
    return found != nullptr ? keys_[found - keys_.data()]
                            : keys_.emplace_back(name, std::nullopt, true, has_column(name));
  };
  for (const std::string& folder : folders) {
    for (const std::string_view name : Split(folder, '/')) {
      if (const auto pair = ReadKeyValue(name)) key_of(pair->first).is_implied = false;
    }
    for (const auto& [name, value] : ValuesOf(folder)) {
      std::optional<columnar::ConstantType>& type = key_of(name).type;
      if (!value) continue;
      const columnar::ConstantType own = columnar::TypeOfConstant(*value);
      type = type.value_or(own) == own ? own : columnar::ConstantType::kText;
    }
  }
}

PartitionSpec PathKeys::Resolve(PartitionSpec spec) const {
  for (PartitionTerm& term : spec) {
    const Key* const key = Find(term.source);
    term.from_path = key != nullptr && !(key->is_implied && key->is_column);
  }
  return spec;
}

std::vector<rows::DroppedKey> PathKeys::DroppedBy(const PartitionSpec& spec) const {
  const auto is_kept = [&](std::string_view name) {
    return std::ranges::any_of(spec, [&](const PartitionTerm& term) {
      const bool whole = term.transform == Transform::kIdentity ||
                         (name == "date" && term.transform == Transform::kDay && Find("date")->is_implied);
      return term.from_path && Lowercase(term.source) == name && whole;
    });
  };
  const bool has_date = Find("date") != nullptr && Find("date")->is_implied;
  const bool keeps_parts = is_kept("year") || is_kept("month") || is_kept("day");
  std::vector<rows::DroppedKey> dropped;
  for (const Key& key : keys_) {
    const std::string name = Lowercase(key.name);
    const bool is_part = name == "year" || name == "month" || name == "day";
    const bool repeats =
        key.is_implied && has_date && (name == "date" ? keeps_parts : is_part && !keeps_parts);
    if (is_kept(name) || repeats) continue;
    const bool taken = key.is_column || std::ranges::any_of(spec, [&](const auto& term) {
                         return Lowercase(term.name) == name;
                       });
    dropped.push_back({name, {key.is_implied && taken ? "folder_" + name : key.name, TypeOf(name)}});
  }
  return dropped;
}

columnar::ConstantType PathKeys::TypeOf(const std::string& key) const {
  return Find(key)->type.value_or(columnar::ConstantType::kText);
}

const PathKeys::Key* PathKeys::Find(const std::string& name) const {
  const auto found =
      std::ranges::find(keys_, Lowercase(name), [](const Key& key) { return Lowercase(key.name); });
  return found == keys_.end() ? nullptr : &*found;
}

std::vector<std::vector<size_t>> PlanSteps(const std::vector<Partition>& partitions, size_t root_size,
                                           const PartitionSpec& spec, uint64_t step_size) {
  std::multimap<std::string, size_t> ordered;
  for (size_t i = 0; i < partitions.size(); ++i) {
    if (!partitions[i].files.empty())
      ordered.emplace(PathPartOf(std::string_view(partitions[i].folder).substr(root_size), spec), i);
  }
  std::vector<std::vector<size_t>> steps;
  uint64_t bytes = 0;
  std::string_view previous;
  for (const auto& [part, index] : ordered) {
    if (steps.empty() || (bytes >= step_size && (part.empty() || part != previous))) {
      steps.emplace_back();
      bytes = 0;
    }
    steps.back().push_back(index);
    bytes += BytesOf(partitions[index]);
    previous = part;
  }
  return steps;
}

// A range then meets at most three row groups. Smaller than the floor, they would cost more in requests and
// footer than they save.
uint64_t RowGroupSizeToPrune(const std::vector<Partition>& partitions) {
  std::vector<uint64_t> sizes;
  for (const Partition& partition : partitions) sizes.push_back(BytesOf(partition));
  return sizes.size() < 2 ? UINT64_MAX : std::max(256 * kKiB, Median(std::move(sizes)) / 2);
}

}  // namespace lakepack
