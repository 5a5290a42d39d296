#include "lakepack/format/text/second_reading.h"

#include <arrow/array.h>
#include <arrow/compare.h>
#include <arrow/record_batch.h>
#include <arrow/scalar.h>
#include <arrow/util/decimal.h>
#include <fmt/format.h>
#include <nlohmann/json.hpp>

#include "lakepack/base/units.h"
#include "lakepack/format/arrow_io.h"
#include "lakepack/format/parquet/scan/row_reader.h"
#include "lakepack/format/text/csv/csv_records.h"

namespace lakepack::txt {
namespace {

using Json = nlohmann::ordered_json;

// One value of the converted file.
struct Stored {
  const arrow::Array& array;
  int64_t row;

  template <typename T>
  const T& as() const {
    return static_cast<const T&>(array);
  }
  bool is_null() const { return array.IsNull(row); }
  Stored field(size_t place) const { return {*as<arrow::StructArray>().field(static_cast<int>(place)), row}; }
};

class Comparer {
 public:
  Comparer(const Blob& parquet, const Compared& compared)
      : next_batch_(pq::ReadAllRows(parquet)), compared_(compared) {}

  // Holds the next stored row against `same`, unless the comparison is over.
  void Row(const std::function<bool(const Stored&)>& same) {
    if (is_over()) return;
    ++number_;
    if (!Advance() || !same({*rows_, row_++})) difference_ = fmt::format("record {} differs", number_);
  }

  bool is_over() const { return number_ >= compared_.rows || !difference_.empty(); }

  std::string Finish() && {
    return !is_over() && Advance() ? "it has more rows than the text" : std::move(difference_);
  }

  bool SameText(std::string_view text, const Stored& stored) const {
    const std::shared_ptr<arrow::DataType>& type = stored.array.type();
    if (stored.is_null()) return Trim(text).empty() || text == "\\N";
    if (type->id() == arrow::Type::STRING) return stored.as<arrow::StringArray>().GetView(stored.row) == text;
    if (type->id() == arrow::Type::DECIMAL128) return SameDecimal(Trim(text), stored);
    if (!compared_.times && arrow::is_temporal(type->id())) return true;
    const auto expected = arrow::Scalar::Parse(type, Trim(text));
    return !expected.ok() || (*expected)->Equals(*Unwrap(stored.array.GetScalar(stored.row)),
                                                 arrow::EqualOptions().nans_equal(true));
  }

  bool SameJson(const Json& value, const Slot& slot, const Stored& stored) const {
    if (value.is_null() || stored.is_null()) return value.is_null() && stored.is_null();
    const TypeKind kind = slot.field != nullptr ? slot.field->kind : TypeKind::kStruct;
    if (value.is_string()) return SameText(value.get_ref<const std::string&>(), stored);
    if (kind == TypeKind::kString)
      return Json::parse(stored.as<arrow::StringArray>().GetView(stored.row), nullptr, false) == value;
    if (kind == TypeKind::kStruct) return value.is_object() && SameStruct(value, slot, stored);
    if (kind == TypeKind::kArray || kind == TypeKind::kMap) return SameEntries(value, slot, stored);
    // This parser has rounded it already.
    if (value.is_number_float() && kind != TypeKind::kDouble) return true;
    return SameText(value.dump(), stored);
  }

 private:
  bool Advance() {
    while (!rows_ || row_ == rows_->length()) {
      const columnar::Batch batch = next_batch_();
      if (!batch) return false;
      rows_ = Unwrap(batch->ToStructArray());
      row_ = 0;
    }
    return true;
  }

  static bool SameDecimal(std::string_view text, const Stored& stored) {
    arrow::Decimal256 expected;
    int32_t precision = 0;
    int32_t scale = 0;
    if (text.size() > kMostDecimalDigits + 2 || text.find_first_of("eE") != std::string_view::npos ||
        !arrow::Decimal256::FromString(text, &expected, &precision, &scale).ok())
      return true;
    const auto rescaled =
        expected.Rescale(scale, static_cast<const arrow::DecimalType&>(*stored.array.type()).scale());
    return rescaled.ok() &&
           *rescaled ==
               arrow::Decimal256(arrow::Decimal128(stored.as<arrow::Decimal128Array>().GetValue(stored.row)));
  }

  bool SameStruct(const Json& object, const Slot& slot, const Stored& stored) const {
    size_t values = 0;
    for (const auto& [key, value] : object.items()) {
      if (value.is_null()) continue;
      const Slot* const child = slot.Find(key, values++);
      if (child == nullptr || !SameJson(value, *child, stored.field(slot.PlaceOf(*child)))) return false;
    }
    for (size_t place = 0; place < slot.children.size(); ++place)
      values -= stored.field(place).is_null() ? 0 : 1;
    return values == 0;
  }

  bool SameEntries(const Json& entries, const Slot& slot, const Stored& stored) const {
    const auto& list = stored.as<arrow::ListArray>();
    if (std::cmp_not_equal(entries.size(), list.value_length(stored.row))) return false;
    int64_t row = list.value_offset(stored.row);
    for (const auto& [key, value] : entries.items()) {
      const Stored entry{*list.values(), row++};
      const bool same = entries.is_array() ? SameJson(value, slot.children.front(), entry)
                                           : SameText(key, entry.field(0)) &&
                                                 SameJson(value, slot.children.back(), entry.field(1));
      if (!same) return false;
    }
    return true;
  }

  pq::RowReader::Cursor next_batch_;
  const Compared compared_;
  std::shared_ptr<arrow::Array> rows_;
  int64_t row_ = 0;
  uint64_t number_ = 0;
  std::string difference_;
};

void CompareCsv(Reader& text, const Slot& record, Comparer& comparer) {
  const std::vector<size_t> places = PlaceColumns(text.dialect(), record);
  ForEachBatch(text, kMiB / 16, [&](const Cells& cells, const Chunk& /*chunk*/) {
    for (size_t row = 0; row < cells.rows(); ++row) {
      comparer.Row([&](const Stored& stored) {
        size_t column = 0;
        return std::ranges::all_of(places, [&](size_t place) {
          return comparer.SameText(cells.at(row, column++).text, stored.field(place));
        });
      });
    }
  });
}

void CompareJson(Reader& text, const Slot& record, Comparer& comparer) {
  for (std::optional<Chunk> chunk; !comparer.is_over() && (chunk = text.Next());) {
    JsonSplitter splitter(*chunk, text.dialect().format);
    while (const std::optional<std::string_view> written = splitter.Next()) {
      comparer.Row([&](const Stored& stored) {
        const Json value = Json::parse(*written, nullptr, false);
        return value.is_discarded() || comparer.SameJson(value, record, stored);  // It refuses NaN.
      });
    }
  }
}

}  // namespace

std::string CompareWithText(const Blob& parquet, Reader& text, const Slot& record, const Compared& compared) {
  Comparer comparer(parquet, compared);
  (text.dialect().format == Format::kCsv ? CompareCsv : CompareJson)(text, record, comparer);
  return std::move(comparer).Finish();
}

}  // namespace lakepack::txt
