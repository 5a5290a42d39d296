#include "lakepack/format/arrow/cell_text.h"

#include <arrow/array.h>
#include <arrow/array/builder_binary.h>
#include <arrow/util/base64.h>
#include <fmt/format.h>

#include "lakepack/base/text.h"
#include "lakepack/format/arrow/plain_types.h"
#include "lakepack/format/arrow_io.h"

namespace lakepack::columnar {
namespace {

using arrow::Type;

std::shared_ptr<arrow::StringArray> Build(const arrow::Array& array, const CellWriter& write) {
  arrow::StringBuilder builder(ArrowPool());
  std::string text;
  for (int64_t row = 0; row < array.length(); ++row) {
    text.clear();
    if (array.IsValid(row)) write(row, text);
    Check(array.IsValid(row) ? builder.Append(text) : builder.AppendNull());
  }
  return std::static_pointer_cast<arrow::StringArray>(Unwrap(builder.Finish()));
}

template <typename Array>
std::shared_ptr<arrow::StringArray> AsBase64(const arrow::Array& array) {
  return Build(array, [&](int64_t row, std::string& out) {
    out = arrow::util::base64_encode(static_cast<const Array&>(array).GetView(row));
  });
}

// Printed with no zone, it needs no database of zones.
std::shared_ptr<arrow::StringArray> AsUtc(const arrow::Array& array) {
  const auto& type = static_cast<const arrow::TimestampType&>(*array.type());
  const auto naive = std::static_pointer_cast<arrow::StringArray>(
      CastTo(Unwrap(array.View(arrow::timestamp(type.unit()))), arrow::utf8()));
  return Build(array, [&](int64_t row, std::string& out) {
    out = naive->GetView(row);
    std::ranges::replace(out, ' ', 'T');
    if (!type.timezone().empty()) out += 'Z';
  });
}

CellWriter ObjectWriterOf(const arrow::StructArray& array) {
  std::vector<std::pair<std::string, CellWriter>> members;
  for (int i = 0; i < array.num_fields(); ++i) {
    std::string name = i == 0 ? "" : ",";
    AppendJsonString(array.type()->field(i)->name(), name);
    members.emplace_back(name + ':', JsonWriterOf(array.field(i)));
  }
  return [members = std::move(members)](int64_t row, std::string& out) {
    out += '{';
    for (const auto& [name, write] : members) {
      out += name;
      write(row, out);
    }
    out += '}';
  };
}

// A map is a list of objects with a key and a value, since its keys need not be text or differ.
CellWriter ListWriterOf(const std::shared_ptr<arrow::ListArray>& list) {
  const int32_t first = list->length() == 0 ? 0 : list->value_offset(0);
  const int32_t count = list->length() == 0 ? 0 : list->value_offset(list->length()) - first;
  return [list, first, write = JsonWriterOf(list->values()->Slice(first, count))](int64_t row,
                                                                                  std::string& out) {
    out += '[';
    for (int32_t i = list->value_offset(row); i < list->value_offset(row + 1); ++i) {
      if (i > list->value_offset(row)) out += ',';
      write(i - first, out);
    }
    out += ']';
  };
}

CellWriter ValueWriterOf(const std::shared_ptr<arrow::Array>& array) {
  const Type::type type = array->type_id();
  if (type == Type::STRUCT) return ObjectWriterOf(static_cast<const arrow::StructArray&>(*array));
  if (type == Type::LIST || type == Type::MAP)
    return ListWriterOf(std::static_pointer_cast<arrow::ListArray>(array));
  const bool number = arrow::is_integer(type) || arrow::is_floating(type);
  return [texts = AsText(array), number, type](int64_t row, std::string& out) {
    const std::string_view text = texts->GetView(row);
    if (type == Type::BOOL || (number && IsDigit(text.back()))) {
      out += text;
    } else {
      AppendJsonString(text, out);
    }
  };
}

}  // namespace

CellWriter JsonWriterOf(const std::shared_ptr<arrow::Array>& array) {
  return [array, write = ValueWriterOf(array)](int64_t row, std::string& out) {
    if (array->IsNull(row)) {
      out += "null";
    } else {
      write(row, out);
    }
  };
}

void AppendJsonString(std::string_view text, std::string& out) {
  out += '"';
  while (true) {
    const auto* odd = std::ranges::find_if(
        text, [](char c) { return static_cast<uint8_t>(c) < 0x20 || c == '"' || c == '\\'; });
    out.append(text.begin(), odd);
    if (odd == text.end()) break;
    out += *odd == '"' || *odd == '\\' ? std::string{'\\', *odd}
           : *odd == '\n'              ? "\\n"
                                       : fmt::format("\\u{:04x}", int{*odd});
    text = {odd + 1, text.end()};
  }
  out += '"';
}

std::shared_ptr<arrow::StringArray> AsText(const std::shared_ptr<arrow::Array>& array) {
  if (arrow::is_nested(array->type_id())) return Build(*array, JsonWriterOf(array));
  if (array->type_id() == Type::BINARY) return AsBase64<arrow::BinaryArray>(*array);
  if (array->type_id() == Type::FIXED_SIZE_BINARY) return AsBase64<arrow::FixedSizeBinaryArray>(*array);
  if (array->type_id() == Type::TIMESTAMP) return AsUtc(*array);
  return std::static_pointer_cast<arrow::StringArray>(CastTo(array, arrow::utf8()));
}

}  // namespace lakepack::columnar
