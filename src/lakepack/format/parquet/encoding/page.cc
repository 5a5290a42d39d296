#include "lakepack/format/parquet/encoding/page.h"

#include "lakepack/format/parquet/thrift/thrift_writer.h"

namespace lakepack::pq {
namespace {

using Field = ThriftReader::Field;

Encoding ReadEncoding(ThriftReader& reader, Field field) {
  return static_cast<Encoding>(reader.Count32(field, 255));
}

void ReadDataField(ThriftReader& reader, Field field, PageHeader& header) {
  switch (field.id) {
    case 1:
      header.entries = reader.Count32(field);
      break;
    case 2:
      header.encoding = ReadEncoding(reader, field);
      break;
    case 3:
      header.definition_encoding = ReadEncoding(reader, field);
      break;
    case 4:
      header.repetition_encoding = ReadEncoding(reader, field);
      break;
    default:
      reader.Skip(field);
  }
}

void ReadDictionaryField(ThriftReader& reader, Field field, PageHeader& header) {
  if (field.id <= 2) {
    ReadDataField(reader, field, header);
  } else {
    reader.Skip(field);
  }
}

void ReadDataV2Field(ThriftReader& reader, Field field, PageHeader& header) {
  switch (field.id) {
    case 1:
      header.entries = reader.Count32(field);
      break;
    case 2:
      header.nulls = reader.Count32(field);
      break;
    case 3:
      header.rows = reader.Count32(field);
      break;
    case 4:
      header.encoding = ReadEncoding(reader, field);
      break;
    case 5:
      header.definition_bytes = reader.Count32(field);
      break;
    case 6:
      header.repetition_bytes = reader.Count32(field);
      break;
    case 7:
      header.values_compressed = ThriftReader::Bool(field);
      break;
    default:
      reader.Skip(field);
  }
}

}  // namespace

PageHeader TakePageHeader(std::string_view& bytes) {
  PageHeader header;
  PageType detail = PageType::kIndex;
  ThriftReader reader(bytes);
  const auto read_detail = [&](Field field, PageType type, auto read_field) {
    if (std::exchange(detail, type) != PageType::kIndex) ThrowBadInput("a page header is corrupt");
    reader.Struct(field, [&](Field inner) { read_field(reader, inner, header); });
  };
  reader.Struct({}, [&](Field field) {
    switch (field.id) {
      case 1:
        header.type = static_cast<PageType>(reader.Count32(field, 3));
        break;
      case 2:
        header.raw_size = reader.Count32(field);
        break;
      case 3:
        header.stored_size = reader.Count32(field);
        break;
      case 4:
        header.crc = static_cast<uint32_t>(reader.I32(field));
        break;
      case 5:
        read_detail(field, PageType::kData, ReadDataField);
        break;
      case 7:
        read_detail(field, PageType::kDictionary, ReadDictionaryField);
        break;
      case 8:
        read_detail(field, PageType::kDataV2, ReadDataV2Field);
        break;
      default:
        reader.Skip(field);
    }
  });
  if (detail != header.type || header.level_bytes() > std::min(header.raw_size, header.stored_size)) {
    ThrowBadInput("a page header is corrupt");
  }
  bytes.remove_prefix(reader.position() - bytes.data());
  return header;
}

void WritePageHeader(const PageHeader& header, Buffer& out) {
  ThriftWriter writer(out);
  writer.I32(1, header.type);
  writer.I32(2, header.raw_size);
  writer.I32(3, header.stored_size);
  if (header.crc) writer.I32(4, *header.crc);
  if (header.type == PageType::kDataV2) {
    writer.Struct(8, [&](ThriftWriter& page) {
      page.I32(1, header.entries);
      page.I32(2, header.nulls);
      page.I32(3, header.rows);
      page.I32(4, header.encoding);
      page.I32(5, header.definition_bytes);
      page.I32(6, header.repetition_bytes);
      page.Bool(7, header.values_compressed);
    });
  } else {
    writer.Struct(header.type == PageType::kData ? 5 : 7, [&](ThriftWriter& page) {
      page.I32(1, header.entries);
      page.I32(2, header.encoding);
      if (header.type == PageType::kDictionary) return;
      page.I32(3, Encoding::kRle);
      page.I32(4, Encoding::kRle);
    });
  }
  writer.End();
}

}  // namespace lakepack::pq
