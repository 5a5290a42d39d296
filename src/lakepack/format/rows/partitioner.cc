#include "lakepack/format/rows/partitioner.h"

#include <fmt/format.h>

#include "lakepack/base/clock.h"
#include "lakepack/base/text.h"
#include "lakepack/format/text/values/instant.h"

namespace lakepack::rows {
namespace {

constexpr size_t kMostCachedSchemas = 64;
constexpr size_t kMostKnownValues = 1 << 16;

std::optional<std::string> ValueAt(const PathValues& path, const std::string& key) {
  const auto found = path.find(key);
  return found == path.end() ? std::nullopt : found->second;
}

[[noreturn]] void RefuseAsTime(std::string_view text, Transform transform) {
  ThrowBadInput(fmt::format("'{}' is not a date or time in ISO 8601 that shows the {}", Excerpt(text),
                            kTransformNames[transform]));
}

std::string PeriodOfKey(const std::string& text, Transform transform) {
  if (const auto instant = txt::InstantReader().Read(text); instant && instant->has_time)
    return FormatPeriod(instant->seconds, transform);
  const std::optional<TimeInText> time = ReadTime(text);
  if (!time || time->length < text.size() || time->fields < std::to_underlying(transform))
    RefuseAsTime(text, transform);
  return FormatPeriod(EpochSeconds(time->time), transform);
}

// In PLAIN form. The type is one that gives the text back.
std::string BytesOf(const std::string& text, columnar::ConstantType type) {
  Buffer bytes;
  if (type == columnar::ConstantType::kText) return text;
  if (type == columnar::ConstantType::kInteger) {
    bytes.AppendRaw<int64_t>(std::stoll(text));
  } else {
    bytes.AppendRaw(txt::InstantReader().Read(text).value().InDays().value());
  }
  return std::string(bytes.view());
}

// hour=07 and the number 7 do.
bool Agree(const std::optional<std::string>& a, const std::optional<std::string>& b) {
  if (!a || !b || !IsDigits(*a) || !IsDigits(*b)) return a == b;
  const auto bare = [](std::string_view digits) {
    return digits.substr(std::min(digits.find_first_not_of('0'), digits.size()));
  };
  return bare(*a) == bare(*b);
}

}  // namespace

// Equal for rows whose texts are, and cheaper to make.
void Partitioner::Router::Source::AppendIdentity(size_t row, std::string& out) const {
  if (!column) return;
  out += column->is_null(row) ? 'n' : 'v';
  if (column->is_null(row)) return;
  const std::string_view value = (*column)[row];
  int64_t number = std::ssize(value);
  if (transform != Transform::kIdentity) {
    const std::optional<int64_t> seconds = SecondsOf(*column->column(), value);
    if (!seconds) RefuseAsTime(value, transform);
    number = (*seconds / 3600) - (*seconds % 3600 < 0 ? 1 : 0);
  }
  out.append(reinterpret_cast<const char*>(&number), sizeof(number));
  if (transform == Transform::kIdentity) out += value;
}

std::optional<std::string> Partitioner::Router::Source::TextAt(size_t row) const {
  if (!column || column->is_null(row)) return constant;
  const pq::Column& type = *column->column();
  return transform == Transform::kIdentity ? TextOf(type, (*column)[row])
                                           : FormatPeriod(SecondsOf(type, (*column)[row]).value(), transform);
}

Partitioner::Router::Router(Partitioner& partitioner, std::shared_ptr<const pq::PhysicalSchema> input,
                            const PathValues& path)
    : partitioner_(partitioner), input_(std::move(input)) {
  const PartitionSpec& spec = partitioner.spec_;
  for (const PartitionTerm& term : spec) {
    term.from_path ? AddConstant(ValueAt(path, Lowercase(term.source)), term.transform)
                   : AddColumn(term.source, term.transform);
  }
  const auto named = [&](const std::string& name) {
    const auto has_name = [&](const pq::Column& column) {
      return Lowercase(column.path.front()) == Lowercase(name);
    };
    const auto found = std::ranges::find_if(input_->columns, has_name);
    if (found != input_->columns.end() &&
        (found->path.size() > 1 || std::ranges::count_if(input_->columns, has_name) > 1)) {
      throw Error(ErrorKind::kFailed,
                  fmt::format("the key {} would hide a nested column, or two that differ in case; "
                              "give it another name, as in name=source",
                              name));
    }
    return found;
  };
  std::vector<std::string> dropped;
  for (size_t i = 0; i < spec.size(); ++i) {
    const auto namesake = named(spec[i].name);
    if (namesake == input_->columns.end()) continue;
    const bool is_itself = sources_[i].column && sources_[i].column->column() == &*namesake &&
                           spec[i].transform == Transform::kIdentity;
    if (!is_itself) agreements_.push_back({spec[i].name, i, AddColumn(spec[i].name, Transform::kIdentity)});
    dropped.push_back(namesake->path.front());
  }
  std::vector<pq::AddedColumn> added;
  for (const auto& [key, column] : partitioner.dropped_) {
    const std::optional<std::string> value = ValueAt(path, key);
    const auto term = std::ranges::find(spec, Lowercase(column.name),
                                        [](const auto& each) { return Lowercase(each.name); });
    if (term == spec.end() && named(column.name) == input_->columns.end()) {
      added.push_back(column);
      constants_.push_back(
          {value.transform([&](const std::string& text) { return BytesOf(text, column.type); })});
    } else if (path.contains(key)) {
      const size_t other =
          term != spec.end() ? term - spec.begin() : AddColumn(column.name, Transform::kIdentity);
      agreements_.push_back({column.name, other, AddConstant(value, Transform::kIdentity)});
    }
  }
  for (const auto& [key, value] : partitioner.above_) {
    const auto namesake = named(key);
    if (namesake == input_->columns.end() || !HasText(*namesake)) continue;
    agreements_above_.push_back(
        {key, AddColumn(key, Transform::kIdentity), AddConstant(value, Transform::kIdentity)});
  }
  // A file needs a column, to have rows.
  if (added.empty() && dropped.size() == input_->columns.size()) dropped.clear();
  for (size_t i = 0; i < input_->columns.size(); ++i) {
    if (!std::ranges::contains(dropped, input_->columns[i].path.front())) kept_columns_.push_back(i);
  }
  schema_ = dropped.empty() && added.empty() ? input_ : partitioner.PhysicalSchemaFor(input_, dropped, added);
}

size_t Partitioner::Router::AddColumn(const std::string& name, Transform transform) {
  const Source& source = sources_.emplace_back(FlatColumn(*input_, name), std::nullopt, transform);
  const pq::Column* const column = source.column->column();
  if (column != nullptr && transform == Transform::kIdentity && !HasText(*column)) {
    throw Error(
        ErrorKind::kFailed,
        fmt::format("{0} holds floats, times or bytes, which cannot name a folder; for a time, partition "
                    "by day({0}) or the like, under another name",
                    name));
  }
  if (column != nullptr && transform != Transform::kIdentity && !HasTime(*column)) {
    throw Error(ErrorKind::kFailed, fmt::format("{}({}) needs a date, a timestamp or text in ISO 8601",
                                                kTransformNames[transform], name));
  }
  return sources_.size() - 1;
}

size_t Partitioner::Router::AddConstant(const std::optional<std::string>& value, Transform transform) {
  sources_.push_back(
      {.constant = value && transform != Transform::kIdentity ? PeriodOfKey(*value, transform) : value});
  return sources_.size() - 1;
}

const pq::RowBlock& Partitioner::Router::Route(const pq::RowBlock& block) {
  for (Source& source : sources_) {
    if (source.column) source.column->Load(block);
  }
  if (known_.size() > kMostKnownValues) known_.clear();
  folders_.resize(block.rows);
  std::string identity;
  std::string previous;
  for (size_t row = 0; row < block.rows; ++row) {
    identity.clear();
    for (const Source& source : sources_) source.AppendIdentity(row, identity);
    if (row > 0 && identity == previous) {
      folders_[row] = folders_[row - 1];
      continue;
    }
    const auto found = known_.find(identity);
    folders_[row] = (found != known_.end() ? found : known_.emplace(identity, FolderOf(row)).first)->second;
    previous.swap(identity);
  }

  block_.rows = block.rows;
  block_.columns.clear();
  for (const size_t column : kept_columns_) block_.columns.push_back(block.columns[column]);
  for (auto& [bytes, definitions, values] : constants_) {
    definitions.assign(block.rows, bytes ? 1 : 0);
    if (bytes) values.assign(block.rows, *bytes);
    block_.columns.push_back({{}, definitions, values});
  }
  return block_;
}

uint32_t Partitioner::Router::FolderOf(size_t row) const {
  const auto spell = [](const std::optional<std::string>& value) {
    return value ? '\'' + Excerpt(*value) + '\'' : "null";
  };
  for (const auto& [name, first, second] : agreements_) {
    if (Agree(sources_[first].TextAt(row), sources_[second].TextAt(row)) ||
        (partitioner_.takes_null_for_absent_ && !sources_[second].TextAt(row)))
      continue;
    ThrowBadInput(
        fmt::format("{} would be both {} and {} for one row, and one would be lost; give the new key, or "
                    "the old one, another name, as in name=source",
                    name, spell(sources_[first].TextAt(row)), spell(sources_[second].TextAt(row))));
  }
  for (const auto& [name, column, key] : agreements_above_) {
    const std::optional<std::string> value = sources_[column].TextAt(row);
    if (!value || Agree(value, sources_[key].constant)) continue;
    ThrowBadInput(
        fmt::format("{0} is {1}, and would be read as {2} in this folder; write to the table, with "
                    "--partition-by {0}",
                    name, spell(value), spell(sources_[key].constant)));
  }
  std::string folder;
  for (size_t i = 0; i < partitioner_.spec_.size(); ++i) {
    const PartitionTerm& term = partitioner_.spec_[i];
    std::optional<std::string> value = sources_[i].TextAt(row);
    if (value == "" || value == kNullPartition) {
      const bool stays =
          sources_[i].column && std::ranges::contains(kept_columns_, sources_[i].column->index());
      if (!stays) {
        ThrowBadInput(
            fmt::format("{0} is {1}, which Hive's folders cannot tell from null; a key of another name, "
                        "as in by_{0}={0}, keeps the column in the files",
                        term.source, spell(value)));
      }
      value.reset();
    }
    folder += FolderName(term.name, value) + '/';
  }
  return partitioner_.NumberOf(std::move(folder));
}

std::string Partitioner::folder(uint32_t number) {
  const std::scoped_lock lock(mutex_);
  return *folders_.at(number);
}

uint32_t Partitioner::NumberOf(std::string folder) {
  const std::scoped_lock lock(mutex_);
  const auto [entry, added] = numbers_.try_emplace(std::move(folder), folders_.size());
  if (added) folders_.push_back(&entry->first);
  return entry->second;
}

std::shared_ptr<const pq::PhysicalSchema> Partitioner::PhysicalSchemaFor(
    const std::shared_ptr<const pq::PhysicalSchema>& input, const std::vector<std::string>& dropped,
    const std::vector<pq::AddedColumn>& added) {
  const std::scoped_lock lock(mutex_);
  if (const auto found = schemas_.find(input); found != schemas_.end()) return found->second;
  if (schemas_.size() == kMostCachedSchemas) schemas_.clear();
  return schemas_.emplace(input, pq::Reshape(*input, dropped, added)).first->second;
}

}  // namespace lakepack::rows
