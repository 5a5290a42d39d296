#include "lakepack/format/rows/deduplicator.h"

#include <fmt/format.h>

#include "lakepack/base/text.h"
#include "lakepack/base/units.h"
#include "lakepack/format/text/values/number.h"

namespace lakepack::rows {
namespace {

constexpr uint64_t kWitnessMemory = 4 * kMiB;
constexpr uint64_t kWitnessEntrySize = 128;

bool IsNumeric(const pq::Column& column) {
  return column.meaning == pq::Meaning::kDecimal ||
         (column.meaning == pq::Meaning::kPlain && column.width >= 4 &&
          (column.order == pq::SortOrder::kSigned || column.order == pq::SortOrder::kUnsigned));
}

// In the column's own units, if it is a whole number of them.
std::optional<__int128> Exactly(const pq::Column& column, std::string_view text) {
  const std::optional<txt::Number> number = txt::Number::Read(text, {.loose = true});
  return number ? number->Scaled(38, column.scale) : std::nullopt;
}

// Values other than numbers are compared by their text, so a literal must be spelled as they are.
void MatchColumnCase(const pq::Column& column, const Comparison& test, Comparison::Literal& literal) {
  const auto refuse = [&](std::string_view kind) {
    throw Error(ErrorKind::kFailed, fmt::format("--delete-when cannot compare {}, which holds {}, with '{}'",
                                                test.name, kind, literal.text));
  };
  if (!HasText(column)) refuse("floats, times or bytes, and takes only IS [NOT] NULL");
  if (column.type == pq::PhysicalType::kBoolean) {
    const std::string word = Lowercase(literal.text);
    literal.text = word == "1" ? "true" : word == "0" ? "false" : word;
    if (!txt::ReadBoolean(literal.text)) refuse("booleans");
  } else if (column.order == pq::SortOrder::kText || column.order == pq::SortOrder::kBytes) {
    // As text, 10 is less than 9, and every letter is more.
    const bool orders = test.op != Comparison::Operator::kIn && test.op != Comparison::Operator::kNotEqual;
    if (orders && !literal.quoted && txt::Number::Read(literal.text, {.loose = true}))
      refuse("text, and is ordered only against a value in quotes");
    literal.quoted = true;
  } else if (column.meaning == pq::Meaning::kDate) {
    if (literal.text.size() != 10 || literal.text[4] != '-') refuse("dates");
  } else if (IsNumeric(column) && !Exactly(column, literal.text)) {
    refuse(fmt::format("numbers with {}", Counted(column.scale, "decimal")));
  }
}

}  // namespace

RowTest::RowTest(const pq::PhysicalSchema& schema, const std::vector<Comparison>& comparisons) {
  for (const Comparison& comparison : comparisons) {
    auto& [values, test] = tests_.emplace_back(FlatColumn(schema, comparison.name), comparison);
    if (values.column() == nullptr) continue;
    for (Comparison::Literal& literal : test.literals) MatchColumnCase(*values.column(), test, literal);
  }
}

void RowTest::Load(const pq::RowBlock& block) {
  for (auto& [values, test] : tests_) values.Load(block);
}

bool RowTest::Passes(size_t row) const {
  return !tests_.empty() && std::ranges::all_of(tests_, [&](const auto& each) {
    const auto& [values, test] = each;
    if (values.is_null(row)) return test.Matches(std::nullopt);
    if (test.literals.empty()) return test.Matches("");
    const pq::Column& column = *values.column();
    const std::string text = TextOf(column, values[row]);
    if (!IsNumeric(column)) return test.Matches(text);
    const std::optional<__int128> value = Exactly(column, text);
    return value && std::ranges::any_of(test.literals, [&](const Comparison::Literal& literal) {
             return Comparison::Holds(test.op, value <=> Exactly(column, literal.text));
           });
  });
}

Deduplicator::Fate Deduplicator::Judge(const Record& record) {
  const Record::Header& header = record.header();
  const auto drop = [&](uint64_t& count) {
    ++count;
    dropped_.Add(header.hash);
    return Fate::kDropped;
  };
  Fate fate = Fate::kKept;
  if (!header.is_exempt && (latest_.empty() || latest().identity() != record.identity())) {
    latest_.Clear();
    latest_.Append(record.bytes());
    if (header.is_tombstone) return drop(counts_.deleted);
  } else if (!header.is_exempt) {
    if (latest().key() != record.key() || latest().row() == record.row() || latest().header().is_new)
      return drop(counts_.superseded);
    fate = Fate::kTied;
  }
  ++counts_.kept;
  return fate;
}

void DedupWitness::SeeInput(uint64_t key_hash, std::string_view version, const Record::Header& row) {
  if (key_hash > last_key_hash_.load(std::memory_order_relaxed)) return;
  const std::scoped_lock lock(mutex_);
  if (key_hash > last_key_hash_) return;
  const auto [entry, added] = latest_.try_emplace(key_hash);
  Latest& latest = entry->second;
  if (added || version < latest.version) {
    bytes_ += (added ? kWitnessEntrySize : 0) + version.size() - latest.version.size();
    latest = {std::string(version), row.hash, !row.is_tombstone};
  } else if (version == latest.version) {
    latest.is_tied |= row.hash != latest.hash;
  }
  while (bytes_ > kWitnessMemory && latest_.size() > 1) {
    const auto dropped = latest_.extract(std::prev(latest_.end()));
    bytes_ -= kWitnessEntrySize + dropped.mapped().version.size();
    last_key_hash_ = dropped.key() - 1;
  }
}

void DedupWitness::SeeOutput(uint64_t key_hash, uint64_t row_hash) {
  if (key_hash > last_key_hash_.load(std::memory_order_relaxed)) return;
  const std::scoped_lock lock(mutex_);
  const auto entry = latest_.find(key_hash);
  if (entry == latest_.end() || entry->second.is_tied) return;
  if (!std::exchange(entry->second.survives, false) || entry->second.hash != row_hash)
    ThrowBadInput("it has a row that is not the latest of its key, or has it twice");
}

void DedupWitness::CheckNoneIsMissing() const {
  for (const auto& [key_hash, latest] : latest_) {
    if (latest.survives && !latest.is_tied) ThrowBadInput("it lacks the latest row of a key");
  }
}

}  // namespace lakepack::rows
