// The writer and the deduplication, whose rows are not simply those that the table had.

#include <fmt/format.h>
#include <gmock/gmock.h>

#include <filesystem>

#include "lakepack/commands/write/write_inputs.h"
#include "lakepack/table/folder/journal/lease.h"
#include "tests/support/crashes.h"
#include "tests/support/parquet_files.h"

namespace lakepack::test {
namespace {

using std::chrono_literals::operator""min;
using testing::ElementsAre;

std::vector<int64_t> IdsIn(Lake& lake) {
  std::vector<int64_t> ids;
  for (const auto& [key, body] : lake.Contents()) ids.append_range(ReadIds(body));
  std::ranges::sort(ids);
  return ids;
}

void Store(Lake& lake, const std::string& key, const Int64Column& ids, int64_t version) {
  lake.memory().Put(key, Blob(WriteParquet({{"id", ids}, {"v", Int64Column(ids.size(), version)}})), {});
}

class Writing : public testing::Test {
 protected:
  ~Writing() override { std::filesystem::remove_all(settings.temp_dir); }

  static WriteOptions Options() {
    return {.table = Lake::Table(),
            .partition_by = ParsePartitionSpec("day"),
            .text = {.schema = "id bigint, v bigint, day int"}};
  }

  // Returns how many records were accepted.
  static uint64_t Write(lakepack::Run& run, const WriteOptions& options, std::string_view records) {
    TableWriter writer(run, options);
    WriteInputs inputs(run, writer);
    inputs.ReadBytes("records", Blob(records));
    return inputs.Close({}).records.accepted;
  }

  // The writer dies at each request, and so does the first that comes after it.
  void Sweep(const WriteOptions& options, const std::vector<int64_t>& after) {
    constexpr std::string_view kRecords = R"({"id":1,"v":2,"day":1})"
                                          "\n"
                                          R"({"id":3,"v":2,"day":2})";
    for (const Fault fault : {Fault::kDieBefore, Fault::kDieAfter, Fault::kLoseReply}) {
      for (int at = 0; !HasFailure(); ++at) {
        SCOPED_TRACE(at);
        Lake lake;
        Store(lake, "t/day=1/a.parquet", {1, 2}, 1);
        uint64_t accepted = 0;
        const bool met = RunWithFault(
            lake, at, fault, [&](auto& run) { accepted = Write(run, options, kRecords); }, settings);
        RunWithFault(lake, at, fault, [&](auto& run) { Write(run, options, ""); }, settings);
        Write(*lake.Start({}, settings), options,
              options.settings.batch_id.empty() && accepted > 0 ? "" : kRecords);
        EXPECT_EQ(IdsIn(lake), after);
        lake.Recover();
        EXPECT_EQ(IdsIn(lake), after);
        EXPECT_TRUE(lake.IsAtRest());
        if (met) continue;
        EXPECT_GT(at, 25);
        break;
      }
    }
  }

  const RunSettings settings{.temp_dir = testing::TempDir() + "lakepack-" + Random().Id(12)};
};

TEST_F(Writing, EachAcceptedRecordIsPublishedOnceWhereverItDies) { Sweep(Options(), {1, 1, 2, 3}); }

TEST_F(Writing, ABatchThatIsSentAgainIsPublishedOnceWhereverItDies) {
  WriteOptions options = Options();
  options.settings.batch_id = "first";
  Sweep(options, {1, 1, 2, 3});
}

TEST_F(Writing, ATopUpKeepsEachRowOnceWhereverItDies) {
  WriteOptions options = Options();
  options.settings.top_up = true;
  Sweep(options, {1, 1, 2, 3});
}

TEST_F(Writing, AnUpsertKeepsEachKeyOnceWhereverItDies) {
  WriteOptions options = Options();
  options.settings.arrangement = {.key = {{"id"}}, .latest_by = {{"v"}}};
  Sweep(options, {1, 2, 3});
}

TEST_F(Writing, ADayOfMinutesGivesAtMost96Files) {
  Lake lake;
  const auto run = lake.Start({}, settings);
  TableWriter writer(*run, Options());
  WriteInputs inputs(*run, writer);
  for (int minute = 0; minute < 1440; ++minute) {
    inputs.ReadBytes("records", Blob(fmt::format(R"({{"id":{},"day":1}})", minute)));
    lake.clock().Sleep(1min);
    writer.PublishDue();
    if (minute % 100 == 0) {
      ASSERT_GE(std::ssize(IdsIn(lake)), minute + 1 - 15);
    }
  }
  EXPECT_EQ(inputs.Close({}).run.exit_code(), ExitCode::kDone);
  EXPECT_LE(lake.Keys().size(), 96);
  EXPECT_TRUE(std::ranges::equal(IdsIn(lake), std::views::iota(0, 1440)));
}

TEST_F(Writing, ConcurrentFoldersAndATickerKeepEachRowOnce) {
  Lake lake;
  WriteOptions options = Options();
  options.max_delay = {};
  options.settings.top_up = true;
  options.settings.arrangement.sort_by = {{"id", true}};
  std::string records;
  for (int id = 0; id < 40; ++id) records += fmt::format("{{\"id\":{},\"day\":{}}}\n", id, id % 8);
  for (int run = 0; run < 2; ++run) Write(*lake.Start({}, settings, nullptr, 3), options, records);
  EXPECT_EQ(lake.Keys().size(), 8);
  EXPECT_EQ(IdsIn(lake).size(), 80);
}

TEST(CrashSweepOfFold, NoRowOutlivesItsTombstone) {
  CompactOptions options = Lake::Options();
  options.arrangement = {.key = {{"id"}}, .latest_by = {{"v"}}, .delete_when = ParsePredicate("v = 3")};
  for (const Fault fault : kDeaths) {
    for (int at = 0; !HasFailure(); ++at) {
      SCOPED_TRACE(at);
      Lake lake;
      Store(lake, "t/a.parquet", {1, 2, 3}, 1);
      Store(lake, "t/b.parquet", {2}, 3);
      Store(lake, "t/c.parquet", {3, 4}, 2);
      if (!RunWithFault(lake, at, fault, [&](auto& run) { RunCompaction(run, options); })) break;
      lake.clock().Sleep(Lease::kTerm);
      ASSERT_EQ(lake.Compact(options).exit_code(), ExitCode::kDone);
      EXPECT_THAT(IdsIn(lake), ElementsAre(1, 3, 4));
    }
  }
}

// A plain compaction of the nested folder comes between each two requests of a run that flattens it, which
// has stalled for longer than its lease.
TEST(Flattening, AndACompactionOfTheNestedFolderNeverBothCommit) {
  CompactOptions flatten = Lake::Options();
  flatten.request.flatten = true;
  CompactOptions nested = Lake::Options();
  nested.table = Lake::Table().At("t/day=1/a/");
  for (int at = 0, sent = 1; sent > at && !HasFailure(); ++at) {
    for (int dies_at = 10; dies_at < 40; dies_at += 2) {
      SCOPED_TRACE(testing::Message() << at << ' ' << dies_at);
      Lake lake;
      lake.AddFiles("day=1/a", 2);
      sent = 0;
      lake.Compact(flatten, [&](Operation /*operation*/, const std::function<void()>& send) {
        if (sent++ == at) {
          lake.clock().Sleep(Lease::kTerm);
          if (!lake.Keys(nested.table.folder()->prefix).empty())
            RunWithFault(lake, dies_at, Fault::kDieAfter, [&](auto& run) { RunCompaction(run, nested); });
          lake.clock().Sleep(Lease::kTerm);
        }
        send();
      });
      lake.Recover();
      ASSERT_TRUE(lake.HasEachRowOnce());
    }
  }
}

}  // namespace
}  // namespace lakepack::test
