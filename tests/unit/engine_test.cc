// Runs that share an engine, and the public interface on top of it.

#include <gmock/gmock.h>

#include <fstream>
#include <future>

#include "lakepack/client.h"
#include "lakepack/exec/partition_result.h"
#include "tests/support/errors.h"
#include "tests/support/lake.h"

namespace lakepack::test {
namespace {

TEST(Engine, IsSharedByTheRunsThatHaveItsSettings) {
  const std::shared_ptr<Engine> engine = Engine::Shared({.threads = 3});
  EXPECT_EQ(Engine::Shared({.threads = 3}), engine);
  EXPECT_NE(Engine::Shared({.threads = 4}), engine);
}

TEST(Engine, ConnectionsDifferWithTheEnvironment) {
  const std::string before = AwsSettings().Identity();
  ::setenv("AWS_ENDPOINT_URL_S3", "http://127.0.0.1:1", 1);
  const std::string after = AwsSettings().Identity();
  ::unsetenv("AWS_ENDPOINT_URL_S3");
  EXPECT_NE(before, after);
  EXPECT_NE(AwsSettings{.profile = "a"}.Identity(), AwsSettings{.region = "a"}.Identity());
}

TEST(Concurrency, RunsOfOneEngineStayWithinOneBudgetAndStopApart) {
  Lake lake;
  constexpr int kRuns = 6;
  for (int day = 0; day < kRuns; ++day) lake.AddFiles("day=" + std::to_string(day), 4);
  const auto engine = std::make_shared<Engine>(
      EngineSettings{.memory = MemoryPlan::kLeast, .threads = 2},
      Surroundings{.clock = &lake.clock(), .open_store = [&](const Uri&) { return lake.store(); }});
  // Each partition wants over 48 MiB, and that budget has 128.
  struct Counter : Observer {
    void OnMerged(const std::string& /*uri*/, const Blob& /*output*/) override {
      const int now = ++at_once;
      EXPECT_LE(now, 2);
      std::this_thread::sleep_for(std::chrono::milliseconds(30));
      --at_once;
    }
    std::atomic<int> at_once = 0;
  } counter;
  ThreadPool(kRuns).ParallelFor(kRuns, [&](size_t day) {
    lakepack::Run run(engine, {});
    run.set_observer(&counter);
    CompactOptions options = Lake::Options();
    options.filter.where = ParsePredicate("day = " + std::to_string(day));
    Compaction compaction(run, options);
    if (day == 0) run.stop().Request();
    const RunResult result = compaction.Execute();
    EXPECT_EQ(RunTotals(result).inputs.files, day == 0 ? 0 : 4) << Problems(result);
    EXPECT_EQ(run.request_counts().deletes == 0, day == 0);
  });
  EXPECT_TRUE(lake.HasEachRowOnce());
}

TEST(Concurrency, ARunThatWaitsForAnothersMemoryCanBeStopped) {
  const auto engine = std::make_shared<Engine>(EngineSettings{.threads = 1});
  lakepack::Run run(engine, {});
  const MemoryBudget::Reservation all(run.partition_budget(), UINT64_MAX);
  PartitionResult result;
  std::optional<uint64_t> granted;
  auto done = std::async(std::launch::async, [&] {
    ForEachPartition(run, 1, [&](const StartPartition& start) {
      start(result, kMiB, [&](const PartitionMemory& memory) { granted = memory.total; });
    });
  });
  EXPECT_EQ(done.wait_for(std::chrono::milliseconds(50)), std::future_status::timeout);
  run.stop().Request();
  done.get();
  EXPECT_EQ(granted, kMiB);
}

TEST(MemoryBudget, AnAllowanceShrinksItDownToAFloor) {
  MemoryBudget budget(100, 10);
  const MemoryBudget::Allowance first(budget, 70);
  EXPECT_EQ(MemoryBudget::Reservation(budget, 100).bytes(), 30);
  const MemoryBudget::Allowance second(budget, 50, 5);
  EXPECT_EQ(second.bytes(), 30);
  EXPECT_EQ(MemoryBudget::Allowance(budget, 50, 5).bytes(), 5);
  EXPECT_EQ(MemoryBudget::Reservation(budget, 100).bytes(), 10);
}

TEST(Stop, ADeadlineHoldsWhenTheClockIsSetBack) {
  FakeClock clock;
  Stop stop(clock);
  stop.SetDeadline(clock.Now());
  EXPECT_FALSE(stop.ends_reading());
  stop.Enter(Stop::Stage::kChanging);
  EXPECT_TRUE(stop.ends_reading());
  clock.Sleep(-std::chrono::hours(1));
  EXPECT_TRUE(stop.ends_reading());
  EXPECT_FALSE(stop.ends_work());
}

class PublicInterface : public testing::Test {
 protected:
  PublicInterface() { AddFiles("day=1", 3); }
  ~PublicInterface() override { std::filesystem::remove_all(folder); }

  void AddFiles(const std::string& partition, int count) {
    std::filesystem::create_directories(table / partition);
    for (int i = 0; i < count; ++i, ++files)
      std::ofstream(table / partition / ("part-" + std::to_string(files) + ".json"))
          << "{\"id\":" << files << "}\n";
  }

  CompactRequest Request() const { return {.uri = table, .min_files = 2, .min_age = Duration::zero()}; }

  const std::filesystem::path folder = testing::TempDir() + "lakepack-" + Random().Id(12);
  const std::filesystem::path table = folder / "t";
  int files = 0;
};

TEST_F(PublicInterface, APlanRunsItsOwnPartitionsWithTheirFilesOfNow) {
  const Plan plan = Client().PlanCompact(Request());
  EXPECT_TRUE(plan.has_work());
  EXPECT_THAT(plan.report().text, testing::HasSubstr("Merge 3 files"));
  AddFiles("day=1", 1);
  AddFiles("day=2", 5);
  Progress last;
  EXPECT_EQ(plan.Execute({}, [&](const Progress& progress) { last = progress; }).files_merged, 4);
  EXPECT_GE(last.files, 3);
  EXPECT_EQ(last.total_files, 3);
  EXPECT_TRUE(Throws(ErrorKind::kUsage, "executed already", [&] { plan.Execute(); }));
}

TEST_F(PublicInterface, NeitherAWriterNorATimeLimitWaitsForAnotherRunsMemory) {
  lakepack::Run other(Engine::Shared({}), {});
  const MemoryBudget::Reservation all(other.partition_budget(), UINT64_MAX);
  const Writer writer = Client().Write({.uri = folder / "written"});
  writer.Write("{\"id\":1}\n");
  EXPECT_EQ(writer.Close().rows, 1);
  CompactRequest request = Request();
  request.max_time = std::chrono::milliseconds(300);
  EXPECT_THAT(Client().Compact(request).json, testing::HasSubstr("max_time"));
}

TEST_F(PublicInterface, AFieldThatIsSetAndEmptyIsAnError) {
  CompactRequest request = Request();
  request.output = "";
  EXPECT_TRUE(Throws(ErrorKind::kUsage, "--output is empty", [&] { Client().Compact(request); }));
  request = Request();
  request.where = "";
  EXPECT_TRUE(Throws(ErrorKind::kUsage, "--where is empty", [&] { Client().Compact(request); }));
  EXPECT_TRUE(
      Throws(ErrorKind::kUsage, "--state is empty", [&] { Client({.state = ""}).Compact(Request()); }));
  EXPECT_TRUE(Throws(ErrorKind::kUsage, "--batch-id is empty",
                     [&] { Client().Write({.uri = table, .batch_id = ""}); }));
  EXPECT_EQ(Client().Compact(Request()).files_merged, 3);
}

}  // namespace
}  // namespace lakepack::test
