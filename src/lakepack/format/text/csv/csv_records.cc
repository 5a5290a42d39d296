#include "lakepack/format/text/csv/csv_records.h"

#include <fmt/format.h>

#include <set>

#include "lakepack/base/error.h"
#include "lakepack/base/text.h"
#include "lakepack/base/units.h"
#include "lakepack/format/text/csv/csv_dialect.h"

namespace lakepack::txt {
namespace {

// Few enough for the cells to stay in the processor's cache while they are read column by column.
constexpr uint64_t kUsualBatchSize = 64 * kKiB;

// As Hive and Athena would have it.
std::string ColumnName(std::string_view written, size_t column) {
  std::string name;
  for (const char c : Lowercase(Trim(written))) {
    if (!IsSpace(c)) {
      name += c;
    } else if (!name.ends_with('_')) {
      name += '_';
    }
  }
  return name.empty() ? fmt::format("col{}", column) : name;
}

std::vector<std::string> ColumnNames(const Dialect& dialect) {
  if (dialect.fields > Limits::kFields)
    ThrowBadInput(fmt::format("it is over the limit of {} fields", FormatCount(Limits::kFields)));
  std::vector<std::string> names;
  if (dialect.header == Header::kNo) {
    for (size_t i = 0; i < dialect.fields; ++i) names.push_back(ColumnName("", i));
    return names;
  }
  RequireUtf8({dialect.first_row});
  Cells cells(dialect.separator, dialect.fields);
  cells.Add({.text = dialect.first_row});
  cells.Parse();
  std::set<std::string> distinct;
  for (size_t i = 0; i < dialect.fields; ++i) {
    if (!distinct.insert(names.emplace_back(ColumnName(cells.at(0, i).text, i))).second)
      ThrowBadInput(fmt::format("its first row, taken as a header, has {} twice", Excerpt(names.back())));
  }
  return names;
}

void CheckRecord(const CsvRecord& record, const Dialect& dialect, const Chunk& chunk) {
  const auto refuse = [&](std::string_view cause) { chunk.Refuse(record.text.data(), cause); };
  if (record.stray_quote)
    refuse(
        "text follows a closing quote; a quote inside a field must be doubled, and not escaped with a "
        "backslash");
  if (record.fields != dialect.fields) {
    refuse(fmt::format("the record has {} where the first row has {}, taking '{}' for the separator",
                       Counted(record.fields, "field"), dialect.fields, Excerpt({&dialect.separator, 1})));
  }
  const std::string_view text = record.text.substr(record.text.starts_with(kByteOrderMark) ? 3 : 0);
  if (dialect.header != Header::kNo && dialect.fields > 1 && text == dialect.first_row)
    refuse("the header comes again");
  if (dialect.rules.keeps_quotes && dialect.separator != kHiveSeparator &&
      (text.starts_with('"') || text.contains(std::string{dialect.separator, '"'})))
    refuse(
        "a field is in quotes, which the catalog's LazySimpleSerDe reads as part of the value; give the "
        "table OpenCSVSerde if they are not, or name it by its path");
  if (dialect.rules.has_escapes && text.contains('\\'))
    refuse(
        "it has a backslash, which the catalog's OpenCSVSerde reads as an escape and lakepack does not; name "
        "the table by its path if it is none");
  // Hive's own reader of tabs knows no quotes.
  const auto is_whole_row = [&](std::string_view line) {
    return std::cmp_equal(std::ranges::count(line, '\t') + 1, dialect.fields);
  };
  if (dialect.separator == '\t' && text.contains('\n') &&
      std::ranges::all_of(Split(text, '\n'), is_whole_row))
    refuse("a quoted field spans lines that are whole rows too, so its quotes may be plain text");
}

void ShredColumn(const Cells& cells, size_t column, const Chunk& chunk, const Slot& slot, bool hive_nulls,
                 Shredder& shredder) {
  const char separator = cells.separator();
  const TypeKind kind = slot.field->kind;
  Number::Syntax syntax = CsvSyntax(separator);
  syntax.loose = syntax.bare_exponent = slot.field->is_declared;
  bool marks_are_decimal = slot.field->marks_are_decimal || kind > TypeKind::kDecimal || separator == ',';
  for (size_t row = 0; row < cells.rows(); ++row) {
    const Cell& cell = cells.at(row, column);
    if (IsNull(cell, hive_nulls ? kHiveSeparator : separator) ||
        (kind != TypeKind::kString && (Trim(cell.text).empty() || cell.text == "\\N"))) {
      shredder.AddNull(slot, 0, 0);
      continue;
    }
    if (const auto number = marks_are_decimal ? std::nullopt : Number::Read(Trim(cell.text), syntax);
        number && IsDoubtful(*number, separator)) {
      Evidence nearby;
      for (size_t other = 0; other < cells.rows(); ++other)
        nearby.AddCell({cells.at(other, column).text}, separator, {});
      marks_are_decimal = nearby.marks_are_decimal();
      if (!marks_are_decimal)
        chunk.Refuse(cells.start_of(row),
                     fmt::format("{} is {}, and nothing nearby shows whether that mark is for thousands",
                                 slot.path, Excerpt(cell.text)));
    }
    if ((cell.quoted && !slot.field->takes_quoted()) || !shredder.AddText(slot, 0, cell.text, syntax))
      chunk.Refuse(cells.start_of(row), Misfit(slot, cell.text));
  }
}

}  // namespace

ParseCounters ForEachBatch(Reader& reader, uint64_t batch_size,
                           const std::function<void(const Cells&, const Chunk&)>& visit) {
  const Dialect& dialect = reader.dialect();
  if (dialect.separator_is_unclear) ThrowBadInput("two separators divide it equally well; pass --separator");
  ParseCounters counters{.lines_left_out = dialect.title_lines()};
  if (dialect.header != Header::kNo) RequireUtf8({dialect.first_row});
  while (const std::optional<Chunk> stored = reader.Next()) {
    const Chunk& chunk = *stored;
    RequireUtf8(chunk);
    CsvSplitter splitter(chunk, dialect.separator);
    for (std::optional<CsvRecord> record = splitter.Next(); record;) {
      Cells cells(dialect.separator, dialect.fields);
      for (; record && cells.bytes() < batch_size; record = splitter.Next()) {
        if (record->blank) {
          ++counters.lines_left_out;
        } else {
          CheckRecord(*record, dialect, chunk);
          cells.Add(*record);
        }
      }
      if (cells.rows() == 0) continue;
      cells.Parse();
      visit(cells, chunk);
    }
  }

  return counters;
}

std::vector<size_t> PlaceColumns(const Dialect& dialect, const Slot& record) {
  const std::vector<std::string> names = ColumnNames(dialect);
  const bool by_position =
      dialect.header == Header::kNo && !names.empty() && record.LookUp(names.front()) == nullptr;
  if (by_position && names.size() != record.children.size()) {
    ThrowBadInput(fmt::format("it has no header, and {} where the schema has {}",
                              Counted(names.size(), "column"), record.children.size()));
  }
  std::map<std::string, size_t> loosely;
  for (size_t i = 0; i < record.children.size(); ++i)
    loosely.emplace(ColumnName(record.children[i].field->name, i), i);
  if (by_position) {
    const auto is_name = [&](std::string_view cell) { return loosely.contains(ColumnName(cell, 0)); };
    if (std::ranges::all_of(Split(dialect.first_row, dialect.separator), is_name))
      ThrowBadInput(UnclearHeader("it"));
  }
  std::vector<size_t> places;
  for (const std::string& name : names) {
    const Slot* const slot = by_position ? &record.children[places.size()] : record.LookUp(name);
    std::optional<size_t> place = slot == nullptr ? std::nullopt : std::optional(record.PlaceOf(*slot));
    if (const auto found = loosely.find(name); !place && found != loosely.end()) place = found->second;
    if (!place && dialect.header == Header::kUnclear) ThrowBadInput(UnclearHeader("it"));
    if (!place) ThrowBadInput("the schema has no column " + Excerpt(name));
    if (dialect.rules.by_position && *place != places.size())
      ThrowBadInput(
          fmt::format("its header has {} in another place than the catalog, whose readers go by place; pass "
                      "--schema to go by name",
                      Excerpt(name)));
    places.push_back(*place);
  }
  return places;
}

uint64_t ProfileCsv(Reader& reader, const InstantReader& instants, Evidence& record) {
  for (const std::string& name : ColumnNames(reader.dialect())) record.Place(name, record.fields.size());
  uint64_t count = 0;
  ForEachBatch(reader, kUsualBatchSize, [&](const Cells& cells, const Chunk& /*chunk*/) {
    count += cells.rows();
    for (size_t column = 0; column < cells.columns(); ++column) {
      for (size_t row = 0; row < cells.rows(); ++row)
        record.fields[column].AddCell(cells.at(row, column), cells.separator(), instants);
    }
  });
  return count;
}

ParseCounters ShredCsv(Reader& reader, const Slot& record, Shredder& shredder) {
  std::vector<std::optional<size_t>> sources(record.children.size());
  for (size_t column = 0; const size_t place : PlaceColumns(reader.dialect(), record)) {
    if (std::exchange(sources[place], column++))
      ThrowBadInput(fmt::format("it has {} twice", record.children[place].path));
  }
  // A narrow file gets a null in each of a wide schema's other columns.
  const uint64_t widening = CeilDiv(record.end_column, std::max<uint64_t>(reader.dialect().fields, 1));
  const uint64_t batch_size = 1 + (std::min(kUsualBatchSize, shredder.row_group_size()) / widening);
  return ForEachBatch(reader, batch_size, [&](const Cells& cells, const Chunk& chunk) {
    for (size_t place = 0; place < sources.size(); ++place) {
      const Slot& slot = record.children[place];
      if (const std::optional<size_t> column = sources[place]) {
        ShredColumn(cells, *column, chunk, slot, reader.dialect().rules.hive_nulls, shredder);
      } else {
        for (size_t row = 0; row < cells.rows(); ++row) shredder.AddNull(slot, 0, 0);
      }
    }
    shredder.EndRows(cells.rows());
  });
}

}  // namespace lakepack::txt
