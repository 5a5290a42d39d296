// Kills each run of a pointer swap at each of its requests, while readers follow the catalog.

#include <gtest/gtest.h>

#include "lakepack/commands/recover.h"
#include "lakepack/table/folder/journal/lease.h"
#include "tests/support/crashes.h"
#include "tests/support/fake_glue.h"
#include "tests/support/parquet_files.h"

namespace lakepack::test {
namespace {

constexpr Duration kGrace = std::chrono::hours(1);
const CatalogName kTable{"db", "t"};

// A partition that is being swapped, and every reader that might be at work on it.
class World {
 public:
  explicit World(const Oddities& oddities) : lake_(oddities) {
    lake_.AddFiles("day=1", 2);
    lake_.AddFiles("day=1", 1, /*extra_column=*/true);
    Look();
  }

  Lake& lake() { return lake_; }
  void Wait(Duration duration) {
    lake_.clock().Sleep(duration);
    Look();
  }

  RunResult Run(const Interceptor& interceptor = {}, bool recovers = false) {
    const auto watched = Intercept(lake_.store(), [&](Operation /*operation*/, const auto& send) {
      send();
      Look();
    });
    const auto run = lake_.Start(Intercept(watched, interceptor));
    if (recovers) return Recover(*run, {.table = kTable, .request = {.force = true}});
    CompactOptions options = Lake::Options();
    options.table = kTable;
    options.swap = SwapStyle::kCatalog;
    options.grace = kGrace;
    return RunCompaction(*run, options);
  }

  // False if it made too few requests to meet the fault.
  bool RunWith(Fault fault, int at) {
    int sent = 0;
    try {
      const RunResult result = Run(FaultAt(at, fault, sent));
      if (fault == Fault::kLoseReply) {
        EXPECT_EQ(result.exit_code(), ExitCode::kDone) << Problems(result);
      }
    } catch (const Error& error) {
      EXPECT_TRUE(std::string_view(error.what()).contains("dead")) << error.what();
    }
    return sent > at;
  }

  // Runs come twice in each grace, so that one that did not wait would be seen.
  void ExpectFinishes() {
    for (int runs = 0; runs < 16; ++runs) {
      Wait(kGrace / 2);
      const RunResult result = Run();
      ASSERT_EQ(result.exit_code(), ExitCode::kDone) << Problems(result);
      if (lake_.Keys("_lakepack/pointers/").empty() && lake_.Keys().size() == 2) break;
    }
    EXPECT_EQ(PointerIn(lake_.memory()), "t/day=1/");
    EXPECT_EQ(lake_.Keys().size(), 2);
    EXPECT_TRUE(lake_.HasEachRowOnce());
    EXPECT_EQ(lake_.Keys("lakepack-images/"), std::vector<std::string>{"lakepack-images/.lakepackignore"});
    EXPECT_TRUE(lake_.Keys("_lakepack/pointers/").empty());
    EXPECT_EQ(lake_.memory().unfinished_uploads(), 0);
  }

 private:
  // A folder to which a reader was sent within the grace must have the same files as then, and each row once.
  void Look() {
    const Time now = lake_.clock().Now();
    std::erase_if(visited_, [&](const auto& entry) {
      return entry.first != current_ && entry.second.last <= now - kGrace;
    });
    if (!current_.empty()) visited_[current_].last = now;
    current_ = PointerIn(lake_.memory());
    if (!visited_.contains(current_)) {
      std::multiset<int64_t> rows;
      for (const auto& [key, body] : lake_.Contents(current_)) rows.insert_range(ReadIds(body));
      EXPECT_TRUE(std::ranges::equal(rows, std::views::keys(lake_.expected_rows()))) << current_;
      visited_[current_].keys = lake_.Keys(current_);
    }
    visited_[current_].last = now;
    for (const auto& [folder, visit] : visited_) EXPECT_EQ(lake_.Keys(folder), visit.keys);
  }

  struct Visit {
    std::vector<std::string> keys;
    Time last;
  };

  Lake lake_;
  std::string current_;
  std::map<std::string, Visit> visited_;
};

// The parameter is how many of its three runs have gone before.
class PointerSweep : public testing::TestWithParam<int> {
 protected:
  static std::unique_ptr<World> Ready(const Oddities& oddities = {}) {
    auto world = std::make_unique<World>(oddities);
    for (int runs = 0; runs < GetParam(); ++runs) {
      world->Run();
      world->Wait(kGrace);
    }
    return world;
  }

  static void Sweep(Fault fault, const std::function<void(World&)>& afterwards) {
    int at = 0;
    for (; !HasFailure(); ++at) {
      SCOPED_TRACE(testing::Message() << "fault " << static_cast<int>(fault) << " at request " << at);
      const std::unique_ptr<World> world = Ready();
      if (!world->RunWith(fault, at)) break;
      afterwards(*world);
      world->ExpectFinishes();
    }
    EXPECT_GT(at, 12);
  }
};

TEST_P(PointerSweep, LaterRunsFinishIt) {
  for (const Fault fault : {Fault::kDieBefore, Fault::kDieAfter, Fault::kLoseReply})
    Sweep(fault, [](World&) {});
}

TEST_P(PointerSweep, RecoveryLeavesEachRowOnce) {
  for (const Fault fault : kDeaths) {
    Sweep(fault, [](World& world) {
      const RunResult result = world.Run({}, /*recovers=*/true);
      EXPECT_EQ(result.exit_code(), ExitCode::kDone) << Problems(result);
      EXPECT_TRUE(world.lake().HasEachRowOnce());
      EXPECT_TRUE(world.lake().IsAtRest());
    });
  }
}

// It stalls before each request in turn, for longer than its lease and less than the grace, and another run
// goes ahead meanwhile.
TEST_P(PointerSweep, ARunThatStallsAndWakesDoesNoHarm) {
  for (int at = 0; !HasFailure(); ++at) {
    SCOPED_TRACE(at);
    const std::unique_ptr<World> world = Ready(Oddities::OfMinio());
    int sent = 0;
    world->Run([&](Operation /*operation*/, const std::function<void()>& send) {
      if (sent++ == at) {
        world->Wait(2 * Lease::kTerm);
        world->Run();
      }
      send();
    });
    if (sent <= at) break;
    world->ExpectFinishes();
  }
}

INSTANTIATE_TEST_SUITE_P(Runs, PointerSweep, testing::Values(0, 1, 2));

}  // namespace
}  // namespace lakepack::test
