// Kills a prune at each of its requests, and has a writer come between each two.

#include <gmock/gmock.h>

#include "lakepack/commands/prune.h"
#include "tests/support/crashes.h"
#include "tests/support/fake_glue.h"

namespace lakepack::test {
namespace {

PruneResult RunPrune(Run& run) { return Prune(run, {.table = {"db", "t"}, .min_age = {}}).Execute(); }

bool IsInReceipt(Lake& lake) {
  return std::ranges::any_of(lake.Contents("_lakepack/"),
                             [](const auto& object) { return object.second.contains("s3://lake/t/day=1"); });
}

void SweepFaults(bool has_data, const std::function<void(Lake&)>& check) {
  for (const Fault fault : {Fault::kDieBefore, Fault::kDieAfter, Fault::kLoseReply}) {
    for (int at = 0; !testing::Test::HasFailure(); ++at) {
      SCOPED_TRACE(at);
      Lake lake;
      lake.AddFiles(has_data ? "day=1" : "day=2", 1);
      const bool met = RunWithFault(lake, at, fault, RunPrune);
      check(lake);
      if (met) continue;
      EXPECT_GT(at, has_data ? 1 : 6);
      break;
    }
  }
}

TEST(PruneSweep, APartitionIsDroppedOnlyOnceAReceiptHasItsRecord) {
  SweepFaults(/*has_data=*/false, [](Lake& lake) {
    EXPECT_TRUE(!PointerIn(lake.memory()).empty() || IsInReceipt(lake));
    EXPECT_EQ(RunPrune(*lake.Start()).exit_code(), ExitCode::kDone);
    EXPECT_EQ(PointerIn(lake.memory()), "");
    EXPECT_TRUE(IsInReceipt(lake));
  });
}

TEST(PruneSweep, NoFaultMakesAPartitionWithDataLookEmpty) {
  SweepFaults(/*has_data=*/true, [](Lake& lake) { EXPECT_EQ(PointerIn(lake.memory()), "t/day=1/"); });
}

// The writer adds a file, and then the partition if the catalog lacks it.
TEST(PruneSweep, APartitionThatGainsDataAtAnyMomentStaysInTheCatalog) {
  for (int at = 0, sent = 1; sent > at; ++at) {
    SCOPED_TRACE(at);
    Lake lake;
    sent = 0;
    RunPrune(
        *lake.Start(Intercept(lake.store(), [&](Operation /*operation*/, const std::function<void()>& send) {
          if (sent++ == at) {
            lake.AddFiles("day=1", 1);
            if (PointerIn(lake.memory()).empty())
              lake.memory().Delete(std::array{Deletion{std::string(kPartitionKey)}});
          }
          send();
        })));
    EXPECT_EQ(PointerIn(lake.memory()), sent > at ? "t/day=1/" : "");
  }
}

}  // namespace
}  // namespace lakepack::test
