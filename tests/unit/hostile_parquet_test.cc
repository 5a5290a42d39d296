// Files that claim more than the limits allow, or that are damaged anywhere.

#include <gtest/gtest.h>

#include "lakepack/format/parquet/read/chunk_reader.h"
#include "lakepack/format/parquet/read/input_file.h"
#include "lakepack/format/parquet/schema/schema.h"
#include "lakepack/format/parquet/thrift/thrift_writer.h"
#include "tests/support/errors.h"
#include "tests/support/parquet_files.h"

namespace lakepack::pq {
namespace {

using test::Throws;

void Decode(const std::string& file, const Limits& limits = {}) {
  ThreadPool pool(0);
  MemoryBudget budget(1 << 20);
  const Blob bytes(file);
  Buffer scratch;
  if (Sniff(bytes) != Magic::kParquet) ThrowBadInput("not Parquet");
  const Footer footer = ReadFooter(bytes, limits, scratch);
  const InputFile input(bytes, footer, std::make_shared<PhysicalSchema>(footer), {.keep_bytes = 1 << 20},
                        {pool, budget, limits});
}

std::string SchemaOfDepth(int depth) {
  Buffer out;
  ThriftWriter writer(out);
  writer.StructList(1, std::views::iota(0, depth + 1), [&](ThriftWriter& element, int level) {
    if (level == depth) element.I32(1, PhysicalType::kInt32);
    element.I32(3, 1);
    element.Binary(4, "x");
    if (level < depth) element.I32(5, 1);
  });
  return std::string(out.view().substr(1));
}

void ReadPage(const PageHeader& header) {
  Buffer bytes;
  WritePageHeader(header, bytes);
  const Blob file(std::move(bytes));
  const Column column{.type = PhysicalType::kInt32, .width = 4, .max_definition = 1};
  ChunkReader(file, {.stored_size = file.size(), .entries = header.entries, .codec = Codec::kZstd}, column,
              Limits().page_bytes)
      .Next();
}

TEST(Limits, NestingIsRefusedByName) {
  EXPECT_EQ(ParseSchema(SchemaOfDepth(100)).at(0).max_definition, 100);
  for (const int depth : {101, 200'000}) {
    EXPECT_TRUE(Throws(ErrorKind::kBadInput, "nesting depth limit of 100",
                       [&] { ParseSchema(SchemaOfDepth(depth)); }));
  }
}

TEST(Limits, NestedThriftCannotOverflowTheStack) {
  const std::string structs(1'000'000, '\x1C');
  EXPECT_TRUE(Throws(ErrorKind::kBadInput, "corrupt", [&] { ThriftReader(structs).Skip({}); }));
}

TEST(Limits, APageIsRefusedByItsHeaderAlone) {
  EXPECT_TRUE(Throws(ErrorKind::kBadInput, "page limit of 128 MiB",
                     [] { ReadPage({.raw_size = INT32_MAX, .entries = 1}); }));
  EXPECT_TRUE(Throws(ErrorKind::kBadInput, "page limit of 128 MiB",
                     [] { ReadPage({.raw_size = 10, .entries = INT32_MAX}); }));
}

TEST(Limits, AFooterIsRefusedByItsLength) {
  const std::string file = test::WriteParquet({{"id", {1, 2}}});
  EXPECT_TRUE(
      Throws(ErrorKind::kBadInput, "footer limit of 100 B", [&] { Decode(file, {.footer_bytes = 100}); }));
}

TEST(Damage, AFieldOfTheWrongTypeIsRefused) {
  std::string schema = SchemaOfDepth(1);
  schema[schema.find('\x35')] = '\x36';  // The root's repetition, as 64 bits.
  EXPECT_TRUE(Throws(ErrorKind::kBadInput, "corrupt", [&] { ParseSchema(schema); }));
}

TEST(Damage, AnywhereIsEitherHarmlessOrBadInput) {
  const std::string file = test::WriteParquet({{"id", {1, 2, std::nullopt, 2}}, {"cost", {5, 6, 7, 8}}});
  int refused = 0;
  for (size_t at = 0; at < file.size(); ++at) {
    for (const int mask : {0x01, 0x10, 0x80, 0xFF}) {
      std::string damaged = file;
      damaged[at] = static_cast<char>(damaged[at] ^ mask);
      try {
        Decode(damaged);
      } catch (const Error& error) {
        ASSERT_EQ(error.kind(), ErrorKind::kBadInput) << error.what();
        ++refused;
      }
    }
  }
  EXPECT_GT(refused, file.size());
}

}  // namespace
}  // namespace lakepack::pq
