// Compaction on stores that bend the rules as real ones do.

#include <gtest/gtest.h>

#include "tests/support/errors.h"
#include "tests/support/lake.h"

namespace lakepack::test {
namespace {

struct Case {
  std::string name;
  Oddities oddities;
};

void PrintTo(const Case& each, std::ostream* out) { *out << each.name; }

class OddStore : public testing::TestWithParam<Case> {};

TEST_P(OddStore, EachRowSurvivesOnce) {
  int strikes = 0;
  int finished = 0;
  for (int seed = 1; seed <= 40; ++seed) {
    SCOPED_TRACE(seed);
    Lake lake(GetParam().oddities, seed);
    lake.AddFiles("day=1", 9);
    const RunResult result = lake.Compact();
    ASSERT_TRUE(lake.HasEachRowOnce()) << Problems(result);
    // A store that loses three uploads in a row is given up on.
    ASSERT_EQ(result.exit_code(), lake.Keys().size() == 1 ? ExitCode::kDone : ExitCode::kFailed)
        << Problems(result);
    finished += lake.Keys().size() == 1 ? 1 : 0;
    strikes += lake.store()->strikes();
  }
  EXPECT_GT(strikes, 0);
  EXPECT_GE(finished, 36);
}

INSTANTIATE_TEST_SUITE_P(
    Oddities, OddStore,
    testing::Values(Case{"EmptyTruncatedPages", {.empty_truncated_page = 0.5}},
                    Case{"CompleteFailsInside200", {.complete_fails_inside_200 = 0.5}},
                    Case{"CompleteLeavesNothing", {.complete_leaves_nothing = 0.25}},
                    Case{"CompleteConflictsAndAbortReturnsEarly",
                         {.complete_conflicts = 0.25, .abort_returns_early = 0.7}},
                    Case{"RetriedCompleteFails", {.complete_after_abort_fails = true, .loses_reply = 0.3}},
                    Case{"DeletesFailKeyByKey", {.delete_fails_for_key = 0.4}},
                    Case{"SlowDown", {.slow_down = 0.3}}, Case{"PartsArriveDamaged", {.truncates_part = 0.1}},
                    Case{"All", Oddities::All()}),
    testing::PrintToStringParamName());

TEST(StoreWithoutConditions, IsRefusedUnlessThereIsASingleWriter) {
  Lake lake({.ignores_write_conditions = true});
  lake.AddFiles("day=1", 3);
  const auto before = lake.Contents();
  EXPECT_TRUE(Throws(ErrorKind::kFailed, "--single-writer", [&] { lake.Compact(); }));
  EXPECT_EQ(lake.Contents(), before);

  EXPECT_EQ(RunCompaction(*lake.Start({}, {.single_writer = true}), Lake::Options()).exit_code(),
            ExitCode::kDone);
  EXPECT_EQ(lake.Keys().size(), 1);
  EXPECT_TRUE(lake.HasEachRowOnce());
}

TEST(Concurrency, ManyPartitionsOnManyThreadsOfAnOddStore) {
  Lake lake(
      {.empty_truncated_page = 0.1, .delete_fails_for_key = 0.1, .slow_down = 0.1, .loses_reply = 0.05});
  for (int day = 0; day < 12; ++day) {
    for (int i = 0; i < 90; ++i) lake.AddFiles("day=" + std::to_string(day), 1, i % 3 == 0);
  }
  CompactOptions options = Lake::Options();
  options.files.sizes.target_size = 2 * kKiB;
  options.files.row_group_size = kKiB;
  options.files.verify = VerifyLevel::kFull;
  options.keep_originals = std::chrono::hours(1);
  const RunResult result = RunCompaction(*lake.Start({}, {}, nullptr, 4), options);
  EXPECT_EQ(result.exit_code(), ExitCode::kDone) << Problems(result);
  EXPECT_TRUE(lake.HasEachRowOnce());
  EXPECT_LT(lake.Keys().size(), 12 * 8);
}

TEST(Concurrency, RivalRunsOnRealThreads) {
  Lake lake;
  for (int day = 0; day < 6; ++day) lake.AddFiles("day=" + std::to_string(day), 20);
  const std::array runs = {lake.Start({}, {}, nullptr, 2), lake.Start({}, {}, nullptr, 2),
                           lake.Start({}, {}, nullptr, 2)};
  ThreadPool(runs.size()).ParallelFor(runs.size(), [&](size_t i) {
    RunCompaction(*runs.at(i), Lake::Options());
  });
  EXPECT_TRUE(lake.HasEachRowOnce());
  EXPECT_EQ(lake.Keys().size(), 6);
  EXPECT_TRUE(lake.IsAtRest());
}

}  // namespace
}  // namespace lakepack::test
