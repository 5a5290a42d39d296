#include "lakepack/model/hive/layout.h"

#include <gtest/gtest.h>

#include <random>

#include "lakepack/model/hive/markers.h"
#include "lakepack/model/hive/output_name.h"
#include "tests/support/errors.h"

namespace lakepack::test {
namespace {

bool Selects(std::string_view where, std::string_view folder) {
  return PartitionFilter{ParsePredicate(where)}.Selects(folder, ValuesOf(folder));
}

TEST(Layout, ClimbsOutOfPartitions) {
  EXPECT_EQ(TableRoot("lake/t/"), "lake/t/");
  EXPECT_EQ(TableRoot("lake/t/day=1/hour=02/"), "lake/t/");
  EXPECT_EQ(TableRoot("lake/t/2026/08/27/13/"), "lake/t/");
  EXPECT_EQ(TableRoot("lake/t/region=eu/2026-08-27/"), "lake/t/");
  EXPECT_EQ(TableRoot("lake/t/day=1/batch-7/"), "lake/t/");
  EXPECT_EQ(TableRoot("env=prod/t/day=1/"), "env=prod/t/");
  EXPECT_EQ(TableRoot("lake/13/"), "lake/13/");
  EXPECT_EQ(TableRoot("day=1/"), "");
}

TEST(Layout, HidesWhatEnginesSkip) {
  for (const char* hidden : {"_SUCCESS", "d=1/.x.crc", "_old/d=1/x", "d=1_$folder$", "_a=1"})
    EXPECT_TRUE(IsHidden(hidden)) << hidden;
  for (const char* visible : {"x", "d=_1/x_y", "_a=1/x"}) EXPECT_FALSE(IsHidden(visible)) << visible;
}

TEST(Where, ComparesNumbersAsNumbersAndTheRestAsText) {
  EXPECT_TRUE(Selects("hour = 7", "hour=07/"));
  EXPECT_FALSE(Selects("hour = '7'", "hour=07/"));
  EXPECT_TRUE(Selects("HOUR > 9 and hour<=10", "hour=10/"));
  EXPECT_FALSE(Selects("id = 9007199254740993", "id=9007199254740992/"));
  EXPECT_TRUE(Selects("day BETWEEN 2026-08-01 AND '2026-08-27' AND c != 'ES'", "day=2026-08-27/c=DE/"));
  EXPECT_TRUE(Selects("town IN ('New Town', 'it''s')", "town=it%27s/"));
  EXPECT_TRUE(Selects("date >= '2026-08-27' AND month = 8 AND hour < 14", "t/2026/08/27/13/"));
}

TEST(Where, NullsAndMissingKeysMatchNothing) {
  EXPECT_FALSE(Selects("day != 1", "day=__HIVE_DEFAULT_PARTITION__/"));
  EXPECT_FALSE(Selects("day != 1", "hour=1/"));
}

TEST(Where, SaysWhatItExpected) {
  for (const char* bad : {"", "day", "day =", "day = 1 OR day = 2", "day IN (1", "day = 'open",
                          "day BETWEEN 1", "day LIKE 'a'"}) {
    EXPECT_TRUE(Throws(ErrorKind::kUsage, "expected", [&] { ParsePredicate(bad); })) << bad;
  }
}

TEST(Shards, AreFixedForGoodAndDivideThePartitions) {
  std::string shards;
  for (int day = 0; day < 16; ++day) {
    for (uint64_t index = 0; index < 4; ++index) {
      if (PartitionFilter{.shard = {index, 4}}.Selects("day=" + std::to_string(day) + '/', {}))
        shards += std::to_string(index);
    }
  }
  EXPECT_EQ(shards, "0320302201133332");
  for (const char* bad : {"4/4", "1", "a/2", "0/0"})
    EXPECT_TRUE(Throws(ErrorKind::kUsage, "is not a shard", [&] { Shard::Parse(bad); }));
}

TEST(OutputNames, KeepTheirEndingAndDoNotGrow) {
  EXPECT_EQ(OutputName("part-1.c000.snappy.parquet", "ab"), "part-1_lp000001-ab.c000.snappy.parquet");
  EXPECT_EQ(OutputName("part-1_lp000009-ff.parquet", "ab"), "part-1_lp000010-ab.parquet");
  EXPECT_EQ(OutputName("000000_0", "ab"), "000000_0_lp000001-ab");
  EXPECT_EQ(OutputName("p.snappy.parquet", "ab", "gzip"), "p_lp000001-ab.gz.parquet");
  EXPECT_EQ(OutputName("p.gz.parquet", "ab", "none"), "p_lp000001-ab.parquet");
  EXPECT_EQ(OutputName("p.gzip.parquet", "ab", "gzip"), "p_lp000001-ab.gzip.parquet");
}

TEST(OutputNames, AlwaysSortAfterTheirInput) {
  std::mt19937 random(1);
  const std::vector<std::string> pieces = {"a",   "z",       ".",          "_",         "-",
                                           "_lp", "000001",  "999998",     "999999",    "é",
                                           " ",   ".snappy", "_lp999998-", "_lp000001-"};
  for (int round = 0; round < 20'000; ++round) {
    std::string name = "p";
    for (size_t n = random() % 7; n > 0; --n) name += pieces[random() % pieces.size()];
    for (int generation = 0; generation < 3; ++generation) {
      const std::string next =
          random() % 4 == 0 ? RestoredName(name, "00", 1, "a.parquet") : OutputName(name, "00", "zstd");
      ASSERT_GT(next, name);
      name = next;
    }
  }
}

TEST(Markers, AreNotSeenInOrdinaryNames) {
  for (const char* key :
       {"t/base_camp/x", "t/delta_1/x", "t/metadata/notes.json", "t/_common_metadata",
        "t/events_00001.parquet", "t/part-00000-5d1c9e0a-0000-4000-8000-000000012345-c000.snappy.parquet",
        "t/part-0_lp000001-ab.c000"}) {
    EXPECT_FALSE(ManagedByFolder(key) || ManagedByFile(key)) << key;
  }
}

}  // namespace
}  // namespace lakepack::test
